"""A browser with no script: it reads pages, and sends their forms as they stand."""

from html.parser import HTMLParser

from tests.serving import PASSWORD

ADMIN, VIEWER = "admin@example.com", "viewer@example.com"


class Page(HTMLParser):
    """`forms` has, by each form's action, the fields that it would send untouched."""

    def __init__(self, response):
        super().__init__()
        self.response, self.status, self.html = response, response.status_code, response.text
        self.path = response.url.path
        self.forms, self.elements, self._words = {}, [], []
        self._form = self._field = None
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.elements.append((tag, given))
        if tag == "form":
            self._form = self.forms.setdefault(given.get("action", self.path), {})
        elif tag == "input" and "name" in given:
            if given.get("type") not in ("radio", "checkbox") or "checked" in given:
                self._form[given["name"]] = given.get("value", "")
        elif tag in ("textarea", "select") and "name" in given:
            self._field = given["name"]
        elif tag == "option" and (self._field not in self._form or "selected" in given):
            self._form[self._field] = given.get("value")

    def handle_data(self, data):
        self._words.append(data)
        if self.lasttag == "textarea" and self._field:
            self._form[self._field] = data

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._field = None

    def values(self, attribute, **having):
        found = (given for _, given in self.elements if having.items() <= given.items())
        return [given[attribute] for given in found if attribute in given]

    def action(self, ending):
        [action] = [action for action in self.forms if action.endswith(ending)]
        return action


class Visitor:
    def __init__(self, client):
        self.client = client

    def open(self, path, status=200):
        return self._page(self.client.get(path), status)

    def send(self, page, ending, status=200, **typed):
        """Sends the page's form whose action ends so."""
        action = page.action(ending)
        return self._page(self.client.post(action, data={**page.forms[action], **typed}), status)

    def sign_in(self, email, password=PASSWORD, status=200):
        return self.send(self.open("/sign-in"), "/sign-in", status, email=email, password=password)

    def _page(self, response, status):
        page = Page(response)
        assert page.status == status, page.text
        assert response.headers["content-type"].startswith("text/html")
        return page


def dispute(one, other, key="db.engine", values=("postgres", "mysql"), **fields):
    """The two records' ids, and their conflict's."""
    first = one.add(f"We use {values[0]}.", fact_key=key, fact_value=values[0], **fields)
    second = other.add(f"We use {values[1]}.", fact_key=key, fact_value=values[1], **fields)
    return first.record_id, second.record_id, second.conflicts[0].id

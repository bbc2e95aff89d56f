// Conveniences only: every page works without this script.
"use strict";

const POLL_EVERY = 3000;
const PATIENCE = 15000;
const SEND_AGAIN_AFTER = 3000;

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function announce(words) {
  document.getElementById("announcer").textContent = words;
}

// Loading the page again must not send its form again, which could replace a key twice.
function settleAddress() {
  const address = document.querySelector("main").dataset.address;
  if (!address) return;
  const url = new URL(address, location.href);
  url.searchParams.delete("done");
  url.hash = location.hash;
  history.replaceState(null, "", url);
}

async function copy(button) {
  const text = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that came over plain HTTP has no clipboard.
    getSelection().selectAllChildren(text);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  announce(button.textContent);
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// In place, as leaving the page would lose a half-written rationale or a key that is shown once.
function chooseTheme(event) {
  event.preventDefault();
  const form = event.target;
  document.documentElement.dataset.theme = event.submitter.value;
  for (const button of all("button", form)) button.setAttribute("aria-pressed", button === event.submitter);
  const body = new URLSearchParams(new FormData(form, event.submitter));
  body.set("next", "/account");
  fetch(form.action, { method: "POST", body, keepalive: true }).catch(() => announce("The theme was not saved."));
}

// The whole first page is read again, so that what was forgotten or made private leaves the screen too.
function followTimeline(button) {
  const events = document.getElementById("events");
  const markup = new WeakMap([...events.children].map((node) => [node, node.outerHTML]));
  let paused = false;

  function show(state) {
    button.textContent = button.dataset.state = state;
  }

  // Nodes that are unchanged stay, and with them the focus, the selection and the reader's place.
  function update(latest) {
    const old = [...events.children];
    const wanted = [...latest.children].map((node) => {
      const same = old.findIndex((shown) => markup.get(shown) === node.outerHTML);
      if (same >= 0) return old.splice(same, 1)[0];
      markup.set(node, node.outerHTML);
      node.classList.add("fresh");
      return node;
    });
    for (const node of old) node.remove();
    wanted.forEach((node, index) => {
      if (events.children[index] === node) return;
      events.insertBefore(node, events.children[index] ?? null);
      announce(`The timeline changed at ${new Date().toLocaleTimeString()}.`);
    });
  }

  async function poll() {
    if (!paused && !document.hidden) {
      try {
        const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE) });
        // The session or the membership has ended. The server's own page says which.
        if (response.redirected || [403, 404].includes(response.status)) return location.reload();
        if (!response.ok) throw new Error(response.statusText);
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        if (!paused) {
          update(page.getElementById("events"));
          document.getElementById("waiting").replaceWith(page.getElementById("waiting"));
          show("Live");
        }
      } catch {
        if (!paused) show("Reconnecting");
      }
    }
    setTimeout(poll, POLL_EVERY);
  }

  button.addEventListener("click", () => {
    paused = !paused;
    show(paused ? "Paused" : "Live");
  });
  show("Live");
  setTimeout(poll, POLL_EVERY);
}

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-copy]")) copy(event.target);
  for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target);
});

document.addEventListener("focusin", (event) => {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target);
});

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  if (event.key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches(".case textarea[name]")) {
    event.target.form.requestSubmit();
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches(".themes")) return chooseTheme(event);
  // A double click would drop the first answer, and with it a key or a link that is shown once.
  const repeated = form.method === "post" && Date.now() - form.dataset.sentAt < SEND_AGAIN_AFTER;
  if (repeated || (form.dataset.confirm && !confirm(form.dataset.confirm))) event.preventDefault();
  else form.dataset.sentAt = Date.now();
});

for (const element of all("[data-copy], [data-scripted], #live")) element.hidden = false;
for (const button of all("#live")) followTimeline(button);
settleAddress();

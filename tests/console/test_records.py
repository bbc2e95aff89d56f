"""Search, a record's history, and the differences between its versions."""

import random
from difflib import SequenceMatcher

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamlore.contract import limits
from teamlore_api.console.differences import between
from tests.console.visitors import dispute


def found(page):
    return [href.rpartition("/")[2] for href in page.values("href", **{"class": "said"})]


def test_a_question_is_ranked_as_recall_ranks_it_and_exact_text_is_literal(operator, person, planner):
    planner.add("The cache is slow.", topic="speed")
    planner.add("The slow cache slows the build of the site.", topic="build")
    literal = planner.add("Use memcached.", topic="speed", type="decision").record_id

    ranked = [item.refs[0].record_id for item in person.recall("slow cache").items]
    assert len(ranked) == 2
    assert found(operator.open("/w/default/search?q=slow+cache")) == ranked
    assert len(found(operator.open("/w/default/search?q=slow+cache&topic=build"))) == 1
    assert found(operator.open("/w/default/search?q=cache&exact=1&type=decision")) == [literal]
    assert "The topics that exist: speed, build" in operator.open("/w/default/search?q=zebra").text


def test_browsing_pages_through_every_record_of_a_filter(operator, planner):
    rows = [{"text": f"Note {n}", "topic": "a&b" if n % 2 else "other"} for n in range(60)]
    wanted = planner.import_records(rows).record_ids[1::2]

    first = operator.open("/w/default/search?topic=a%26b")
    last = operator.open(*first.values("href", rel="next"))

    assert sorted(found(first) + found(last)) == sorted(wanted)
    assert not last.values("href", rel="next")


def test_a_record_shows_its_differences_links_and_conflicts(backend, operator, planner, builder):
    first, second, conflict = dispute(planner, builder)
    links = [{"kind": "contradicts", "record_id": second, "note": "See the log"}]
    planner.add("We use sqlite.", corrects_record_id=first, fact_value="sqlite", tags=["db"], links=links)

    page = operator.open(f"/w/default/records/{first}")
    assert "We use <del>postgres</del><ins>sqlite</ins>." in page.html
    for shown in (
        "Valuepostgressqlite",
        "Tagsdb",
        f"Linkscontradicts {second} (See the log)",
        "We use mysql.",
    ):
        assert shown in page.text
    assert any(href.endswith(conflict) for href in page.values("href"))
    assert "Contradicted by" in operator.open(f"/w/default/records/{second}").text

    for number in range(3, 13):
        planner.add(f"Take {number}", corrects_record_id=first)
    latest = operator.open(f"/w/default/records/{first}")
    assert "<del>We use sqlite.</del><ins>Take 3</ins>" in latest.html
    earliest = operator.open(*latest.values("href", rel="next")).text
    assert [n for n in range(1, 13) if f"Version {n}p" in earliest] == [1, 2]


def test_an_administrator_forgets_a_record_and_hears_of_its_copies(operator, viewer, planner, builder):
    first, copy = (memory.add("A slip of the pen").record_id for memory in (planner, builder))
    assert list(viewer.open(f"/w/default/records/{first}").forms) == ["/account/theme", "/sign-out"]

    page = operator.send(operator.open(f"/w/default/records/{first}"), "/forget", reason="Not true")
    assert "Not true" in page.text
    assert copy in page.text
    assert "is forgotten" in operator.send(operator.open(f"/w/default/records/{copy}"), "/forget").text

    assert found(operator.open("/w/default/search")) == []
    assert found(operator.open("/w/default/search?forgotten=1")) == [copy, first]


def spell(pieces, without):
    return "".join(piece.text for piece in pieces if piece.change != without)


TEXTS = st.text("ab \n.é\u0301字👩\u200d", max_size=30) | st.text(max_size=30)


@given(TEXTS, TEXTS)
def test_the_pieces_of_a_difference_spell_both_texts(before, after):
    pieces = between(before, after)

    assert (spell(pieces, "added"), spell(pieces, "removed")) == (before, after)


def test_a_difference_is_by_the_word_or_by_the_character_where_there_are_no_spaces():
    assert between("wait 5 seconds", "wait 15 seconds")[2:4] == [("removed", "5"), ("added", "15")]
    assert between("我们用猫。", "我们用狗。")[1:3] == [("removed", "猫"), ("added", "狗")]

    chance = random.Random(1)
    words = [f"w{int(chance.paretovariate(0.4)) % 9999}" for _ in range(4_500)]
    edited = ["new" if index % 400 == 0 else word for index, word in enumerate(words)]
    added = [
        piece.text.strip() for piece in between(" ".join(words), " ".join(edited)) if piece[0] == "added"
    ]
    assert added == ["new"] * 12


@pytest.mark.parametrize("distinct", [2, 120, 20_000])
def test_the_effort_on_the_longest_texts_is_bounded(monkeypatch, distinct):
    comparisons, search = [], SequenceMatcher.find_longest_match

    def counted(matcher, alo, ahi, blo, bhi):
        comparisons.append(sum(1 + len(matcher.b2j.get(word, ())) for word in matcher.a[alo:ahi]))
        return search(matcher, alo, ahi, blo, bhi)

    monkeypatch.setattr(SequenceMatcher, "find_longest_match", counted)
    before = "".join(chr(0x4E00 + index % distinct) for index in range(limits.TEXT))
    after = "".join("!" if index % 2 == 0 else letter for index, letter in enumerate(before))[:-1]

    pieces = between(before, after)

    assert (spell(pieces, "added"), spell(pieces, "removed")) == (before, after)
    assert sum(comparisons) <= 300_000

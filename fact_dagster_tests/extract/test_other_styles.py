"""Made-up reports, in styles that none of the real examples has."""

import pytest

from fact_dagster_tests.extract.test_rules import (
    CANAL,
    CITED,
    DAM,
    LIST,
    NUMBERED,
    TWO,
    A,
    B,
    C,
    extract,
    pairs,
)

CHINESE = "大坝于1962年建成{}运河于1975年通航{}"
CHINESE_CITED = CHINESE.format("[1]。", "[2]。")
CHINESE_LIST = f"\n\n参考文献\n[1] 年鉴. {A}\n[2] 地图. {B}\n"


def found_in(report):
    found = extract(report)
    assert not found.unresolved
    return [(pair.statement, pair.url) for pair in found.pairs]


@pytest.mark.parametrize(
    "style",
    [
        " {{{n}}}.",
        " ⟦{n}⟧.",
        " <{n}>.",
        " [#{n}].",
        " [**{n}**].",
        " (see ref. {n}).",
        " (cf. [{n}], p. 3).",
        "⁽{raised}⁾.",
        " <ref>{n}</ref>.",
        ' <citation id="{n}"/>.',
        " <source>{url}</source>.",
        ".^[Ledger, {url}]",
        " [[Ledger]]({url}).",
        " 【[Ledger]({url})】.",
        " <{url}|Ledger>.",
        " [Ledger] ({url}).",
        " (North Ledger: {url}).",
        " (Source: [Atlas]({url}), 2020).",
        ". Read more: {url}\n\n",
        ".\n— [Ledger]({url})\n\n",
    ],
)
def test_markers(style):
    markers = style.format(n=1, raised="¹", url=A), style.format(n=2, raised="²", url=B)

    assert found_in(TWO.format(*markers) + NUMBERED) == [(DAM, A), (CANAL, B)]


@pytest.mark.parametrize("marker", ["[1]–[3]", "[1 to 3]", "[1至3]", "[1～3]", "<sup>1–3</sup>"])
def test_ranges(marker):
    assert found_in(DAM + marker + LIST) == [(DAM, A), (DAM, B), (DAM, C)]


@pytest.mark.parametrize(
    "sources",
    [
        f"## Sources\n- [Dams]({A})\n- [Canals]({B})",
        f"Citations:\n{A}\n{B}",
        f"1 - Dams {A}\n2 - Canals {B}",
        f"Sources\n#1 Dams {A}\n#2 Canals {B}",
        f"## Sources\n1. **Dams**\n   - URL: {A}\n   - Read: 2020\n2. **Canals**\n   - URL: {B}",
        f"## Sources\n[1] Dams\n\nA history.\n\nURL: {A}\n\n[2] Canals\n\nURL: {B}",
        f"## Sources\n- Dams [1]: {A}\n- {B} [2]",
        f"## Sources\n```\n[1] {A}\n[2] {B}\n```",
        "[1] Dams, example.org/a\n[2] Canals, example.org/b",
        f"Sources: 1. {A} 2. {B}",
        f"Sources: [1]({A}), [2]({B})",
        f"[1] Dams<br>{A}<br>[2] Canals<br>{B}",
        f"## References[1] Lee (2020). Dams.[2] Canals.{LIST}",
    ],
)
def test_source_lists(sources):
    assert found_in(f"{CITED}\n\n{sources}") == [(DAM, A), (CANAL, B)]


@pytest.mark.parametrize(
    ("first", "second", "sources"),
    [
        (" [a].", " [ii].", f"[a] Dams. {A}\n\n[ii] Canals. {B}"),
        (" [0].", " [1].", f"[0] {A}\n[1] {B}"),
        (" [1.1].", " [@wb].", f"## Sources\n[1.1] {A}\n[@wb] Canals. {B}"),
        (" (Ledger).", " [Source: Atlas].", f"## Sources\n- [Ledger]({A})\n- Atlas: {B}"),
        (
            " (van der Berg 2020: 14).",
            " (NWB, 2019).",
            f"## References\nvan der Berg, A. (2020). Dams. {A}\n\n"
            f"North Water Board (NWB). (2019). Canals. {B}",
        ),
        (
            " (Okafor, 2020).",
            " (Okafor, 2021).",
            f"[1] A. Okafor and B. Lee, Dams, 2020. {A}\n[2] A. Okafor, Canals, 2021. {B}",
        ),
    ],
)
def test_other_labels(first, second, sources):
    assert found_in(f"{TWO.format(first, second)}\n\n{sources}") == [(DAM, A), (CANAL, B)]


@pytest.mark.parametrize(
    "report",
    [
        CHINESE.format("〖1〗。", "（注2）。") + CHINESE_LIST,
        CHINESE.format("⑴。", "❷。") + CHINESE_LIST,
        CHINESE.format("（见文献[1]）。", "[网页2]。") + CHINESE_LIST,
        CHINESE.format(f"（年鉴：{A}）。", f"【来源：{B}】。"),
        CHINESE.format(f"。[年鉴]({A})", f"。[地图]({B})"),
        CHINESE.format("（张三，2020）。", "（李四等，2019）。")
        + f"\n\n## 参考文献\n张三. 大坝史[M]. 2020. {A}\n\n李四, 王五. 运河[J]. 2019. {B}",
        f"{CHINESE_CITED}\n\n【参考资料】\n【1】《年鉴》，{A}。\n【2】《地图》，{B}。",
        f"{CHINESE_CITED}\n\n资料来源：[1]{A}；[2]{B}",
    ],
)
def test_chinese(report):
    assert found_in(report) == [("大坝于1962年建成。", A), ("运河于1975年通航。", B)]


@pytest.mark.parametrize(
    "sources",
    [
        f"## Sources\n- {A}\n- {B}\n- {C}",
        f"## Sources\n- {A} and {C}\n- {B}",
        f"## Sources\n1. Dams\n2. Canals\n\nA map is at {C}",
    ],
)
def test_no_url_is_guessed_for_a_marker(sources):
    found = extract(f"{CITED}\n\n{sources}")

    assert ([pair.url for pair in found.pairs], len(found.unresolved)) == ([], 2)


def test_a_tag_around_a_claim():
    text = f'<cite id="1">{DAM}</cite> <cite id="2">{CANAL}</cite>'

    assert found_in(text + LIST) == [(DAM, A), (CANAL, B)]


@pytest.mark.parametrize(
    "text",
    ["Set matrix[1][2] = 0 first.", "Read grid[0][1] and grid[2][0].", "Add a <source> tag."],
)
def test_code_in_prose_cites_nothing(text):
    assert found_in(text + LIST) == []


@pytest.mark.parametrize(
    ("text", "statement"),
    [
        ("Wex Dam is old [2]. It leaks [2]. It is 40 m high [1].", "Wex Dam: It is 40 m high."),
        ("Its gates are old [2]. It is 40 m high [1].", "It is 40 m high."),
        ("The gates are old [2]. It is 40 m high [1].", "It is 40 m high."),
        ("北坝是一座土坝[2]。它的高度为四十米[1]。", "北坝：它的高度为四十米。"),
        ("\x1b[32mThe dam opened in 1962\x1b[0m [1].", DAM),
        ("Based on the search results, the dam opened in 1962 [1].", DAM),
        ("Here is the state of the dam:\n- Level: 4 m [1]", "The state of the dam: Level: 4 m"),
        (
            "| Port | Depth | Key references |\n|-|-|-|\n"
            "| North | 14 m | Lee et al. 2020; the harbour survey [1] |",
            "Port: North; Depth: 14 m; Key references: Lee et al. 2020; the harbour survey",
        ),
        (
            "| Gas | Source | Share |\n|-|-|-|\n| Methane | Cattle [1] | 30% |",
            "Gas: Methane; Source: Cattle; Share: 30%",
        ),
    ],
)
def test_statements(text, statement):
    assert [said for said, url in pairs(text + LIST) if url == A] == [statement]


def test_a_reply_that_is_only_a_link_is_not_told_to_export():
    assert extract(A).notes == (
        "The report has links but no text of its own, so there is nothing to check.",
    )

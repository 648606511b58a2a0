"""Evidence as a reader wants it. The store, `explain` and `export` keep it as it is on the page."""

import re

# A quote may end in the middle of a link.
_LINK_TARGET = re.compile(
    r"""(?<=\]) \( https?:// (?: [^\s()] | \( [^\s()]*+ \) )*+
    (?: \ " [^"\n]{0,1000}+ "? )? (?: \) | \Z )""",
    re.VERBOSE,
)


def without_link_targets(quote: str) -> str:
    """Pages come as Markdown, where addresses can outweigh the words."""
    return _LINK_TARGET.sub("", quote)

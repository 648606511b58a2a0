"""The words of a network's own pages: a Wi-Fi sign-in, or a filter's notice.

An article may have them too, so they only raise a doubt, which requests then settle.
"""

import re

_OPENING_CHARS = 3000
# Each kind of page says both things.
_KINDS = [
    (
        r"wi-?fi|wlan|hotspot|(?:wireless|guest) (?:network|internet|access)|internet access"
        r"|captive portal|无线网|上网认证",
        r"(?:sign|log)[ -]?(?:in|on)\b|room number|voucher|access code|accept (?:the|our|these)"
        r"|get online|to connect|登录|认证",
    ),
    (
        r"blocked|denied|restricted|not (?:allow|permit)|禁止访问|拦截|阻止",
        r"your (?:organi[sz]ation|company|employer|school|network|it department)|web filter"
        r"|content filter|network administrator|acceptable use|(?:corporate|company|web) proxy"
        r"|(?:company|corporate|internet|web) (?:\w+ )?policy|网络管理员|上网策略",
    ),
]


def reads_like_a_portal(text: str) -> bool:
    opening = text[:_OPENING_CHARS].lower()
    return any(all(re.search(words, opening) for words in kind) for kind in _KINDS)

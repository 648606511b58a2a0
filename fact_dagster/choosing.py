"""From a user's choices to a method. A run and a check share this."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from fact_dagster import settings
from fact_dagster.errors import InputError
from fact_dagster.methods import (
    RECORDED,
    Absent,
    Method,
    Part,
    Role,
    Setup,
    Tools,
    kind_of,
    open_extractor,
    open_fetcher,
    open_judge,
    open_part,
)
from fact_dagster.net.network import Network
from fact_dagster.options import Choice, Options
from fact_dagster.reference import PAPER_MODEL
from fact_dagster.settings import Env

NO_HOSTS = "none"  # as a value of --allow-host, it clears the remembered ones


def spell_out(options: Options, env: Env) -> Options:
    """With what FACT_OFFLINE and a preset stand for."""
    if settings.OFFLINE.read(env):
        if options.online:
            raise InputError(f"{settings.OFFLINE.name} is set; unset it to go online")
        options = replace(options, offline=True)
    if options.preset is None:
        return options
    from fact_dagster.llm.providers import leaderboard_model

    if options.preset not in ("paper", "leaderboard"):
        raise InputError(f"There is no preset '{options.preset}'; choose paper or leaderboard")
    model = PAPER_MODEL if options.preset == "paper" else leaderboard_model(env)
    return replace(
        options,
        extractor=options.extractor or model,
        fetcher=options.fetcher or "jina",
        judge=options.judge or model,
    )


def with_choices(
    method: Method,
    options: Options,
    env: Env,
    prompts: Mapping[str, str] | None = None,
    used: Collection[str] = (),
) -> Method:
    """A choice that is left out keeps what `method` has. Raises InputError for a bad one.

    `used` names the judges that have labels, which another set-up must not replace.
    """
    judging = prompts and {k: v for k, v in prompts.items() if k.startswith("judge.")}
    extracting = prompts and {k: v for k, v in prompts.items() if not k.startswith("judge.")}
    own = {method.extractor.label: method.extractor}
    extractor = _chosen("extractor", options.extractor, method.extractor, own, own, env, extracting)
    judge = _chosen(
        "judge", options.judge, method.judge, method.judges, used, env, judging, options.passages
    )
    hosts = set(options.allow_host)
    if NO_HOSTS in hosts and len(hosts) > 1:
        raise InputError(f"--allow-host {NO_HOSTS} clears the hosts, so it goes with no other")
    method = replace(
        method,
        extractor=extractor,
        fetchers=method.fetchers
        if options.fetcher is None
        else _chain(options.fetcher, bool(options.pages)),
        judge=judge,
        earlier_judges=tuple(
            s for name, s in method.judges.items() if name in used and name != judge.label
        ),
        offline=options.offline or (method.offline and not options.online),
        allow_hosts=tuple(sorted(hosts - {NO_HOSTS})) if hosts else method.allow_hosts,
    )
    if options.prompts and not (judge.prompts or extractor.prompts):
        raise InputError(f"No template in {options.prompts} is for a model that this method uses")
    _check_settings(method, env)
    return method


def check_keys(options: Options, methods: Iterable[Method], env: Env) -> None:
    """Refuse a model that is named now but could not be called, before anything is changed."""
    named, tools = spell_out(options, env), Tools(Network(env=env))
    for method in methods:
        if method.allow_hosts or not method.offline:
            extractor = named.extractor and open_extractor(method.extractor, tools)
            for part in (extractor, named.judge and open_judge(method.judge, tools)):
                if isinstance(part, Part) and part.missing_key:
                    raise InputError(part.missing_key)


def settings_given(role: Role, setup: Setup, env: Env) -> dict[str, str]:
    """Those of its variables that are set now."""
    given = {each.name: each.text_in(env) for each in kind_of(role, setup).settings}
    return {name: text for name, text in given.items() if text}


def _chosen(
    role: Role,
    choice: Choice | None,
    current: Setup,
    known: Mapping[str, Setup],
    taken: Collection[str],
    env: Env,
    prompts: Mapping[str, str] | None,
    passages: bool = False,
) -> Setup:
    named = None if choice is None else known.get(choice) if isinstance(choice, str) else None
    setup = current if choice is None else named or Setup.of(choice)
    if isinstance(choice, str) and setup.label != choice:
        raise InputError(f"There is no set-up '{choice}' here; name the {role} as {setup.name}")
    if choice is None and isinstance(open_part(role, setup), Absent):
        return setup
    takes_prompts = kind_of(role, setup).takes_prompts
    if (passages or setup.passages) and not takes_prompts:
        raise InputError(f"--passages needs a model judge, not {setup.name}")
    changed = replace(
        setup,
        passages=setup.passages or passages,
        prompts=prompts if takes_prompts and prompts is not None else setup.prompts,
    )
    if changed == setup and (choice is None or setup.is_variant):
        return setup
    # A variable that is not set keeps the value that the set-up of this name remembers.
    plain = replace(changed, is_variant=False)
    namesake = known.get(plain.label, setup)
    remembered = (setup if choice is None else namesake).settings or {}
    given = {} if choice is None else settings_given(role, setup, env)
    chosen = replace(plain, settings={**remembered, **given})
    part = open_part(role, chosen)
    is_other = bool(part.settings) and part.identity != open_part(role, namesake).identity
    return replace(chosen, caveat=part.caveat, is_variant=is_other and plain.label in taken)


def _chain(choice: Choice, has_pages: bool) -> tuple[Setup, ...]:
    names = [name.strip() for name in choice.split(",")] if isinstance(choice, str) else []
    fetchers = [Setup(name) for name in dict.fromkeys(names)] or [Setup.of(choice)]
    for fetcher in fetchers:
        kind_of("fetcher", fetcher)
    return (Setup(RECORDED),) * (has_pages and RECORDED not in names) + tuple(fetchers)


def _check_settings(method: Method, env: Env) -> None:
    """Opening a part refuses its bad keys, addresses and proxies."""
    tools = Tools(Network(method.offline, method.allow_hosts, env))
    open_extractor(method.extractor, tools)
    open_judge(method.judge, tools)
    for fetcher in method.fetchers:
        open_fetcher(fetcher, tools)
    if method.allow_hosts:
        from fact_dagster.net.access import check_access

        check_access(tools.network)

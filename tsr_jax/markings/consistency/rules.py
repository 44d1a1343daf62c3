"""The rule-based consistency check, which also words what was expected at each fault."""

from collections.abc import Sequence

from tsr_jax.markings.country import CONTINUOUS, UNKNOWN, Country, Rules
from tsr_jax.markings.identification.segments import Gap, Segment

# Some of an announcement may have merged with an arrow, or worn away.
_MIN_ANNOUNCED = 0.7
_MIXED_WITHIN_M = 15


def faults(segments: Sequence[Segment], country: Country) -> dict[int, str]:
    """Maps the index of each segment at fault to what was expected there."""
    found: dict[int, str] = {}
    kinds = country.types[:-1]
    for side in (0, -1, 1):
        line = [i for i, x in enumerate(segments) if x.side == side and x.kind in kinds]
        found |= _transition_faults(_runs(line, segments), segments, country)
        for previous, number in zip([None, *line], line, strict=False):
            after_standard = previous is None or segments[previous].is_standard
            if expected := _length_fault(segments[number], country, after_standard=after_standard):
                found[number] = expected
    return found


def expectation(segment: Segment, country: Country) -> str:
    """The wording for a fault that the learnt checker finds and no rule explains."""
    if segment.before and segment.gap.is_known:
        return f"a line that follows on from {country.describe(segment.before)}"
    if segment.kind == UNKNOWN:
        return "a line of the nomenclature"
    return f"a regular run of {country.describe(segment.kind)}"


def _length_fault(segment: Segment, country: Country, *, after_standard: bool) -> str:
    line, length_m = country.lines.get(segment.kind), segment.length_m
    if segment.is_unlisted:
        return ""
    if not segment.is_standard:
        kind = segment.kind if line else segment.before if segment.gap.is_known else ""
        if not kind:
            return ""
        if kind not in country.lines:
            return f"a line of the nomenclature, not a mark of {length_m:.1f} m"
        found = f"{length_m:.1f} m" if line else f"another mark of {length_m:.1f} m"
        return f"a {kind} dash of {country.lines[kind].dash_m:g} m, not {found}"
    if not (line and segment.gap is Gap.ODD and after_standard):
        return ""
    missing = round((segment.gap_m - line.gap_m) / sum(line))
    lost = f": {missing} {'dash is' if missing == 1 else 'dashes are'} missing" * (missing > 0)
    return f"a {segment.kind} gap of {line.gap_m:g} m before it, not {segment.gap_m:.1f} m{lost}"


def _runs(line: Sequence[int], segments: Sequence[Segment]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in line:
        if not runs or segments[number].gap not in (Gap.USUAL, Gap.ODD):
            runs.append([])
        runs[-1].append(number)
    return runs


def _transition_faults(
    runs: Sequence[list[int]], segments: Sequence[Segment], country: Country
) -> dict[int, str]:
    rules = country.rules or Rules()
    found: dict[int, str] = {}
    firsts = [segments[run[0]] for run in runs]
    after_stray = False
    for index, (run, first) in enumerate(zip(runs, firsts, strict=True)):
        if first.gap is not Gap.CHANGE or after_stray or UNKNOWN in (first.kind, first.before):
            after_stray = False
            continue
        line, before = country.lines.get(first.kind), country.describe(first.before)
        after = next((x.kind for x in firsts[index + 1 : index + 2] if x.gap is Gap.CHANGE), None)
        announces = after == CONTINUOUS and first.kind in rules.announcers
        is_short = line and len(run) < line.min_dashes
        if is_short and after not in (None, UNKNOWN) and not announces:
            found |= dict.fromkeys(run, f"{before} to go on, not a stray {first.kind}")
            after_stray = True
        elif first.kind == CONTINUOUS:
            previous = [segments[x] for x in runs[index - 1]]
            if not _begins_mixed(run[0], segments) and _is_unannounced(previous, first, rules):
                found[run[0]] = _expected_announcement(rules)
        elif not rules.allows(first.before, first.kind):
            found[run[0]] = f"{_join_with_or(rules.next[first.before])} after {first.before}"
    return found


def _begins_mixed(number: int, segments: Sequence[Segment]) -> bool:
    return any(
        x.is_beside_continuous
        and x.kind != CONTINUOUS
        and x.start_m < segments[number].start_m + _MIXED_WITHIN_M
        for x in segments[number + 1 : number + 2]
    )


def _is_unannounced(previous: Sequence[Segment], continuous: Segment, rules: Rules) -> bool:
    first = previous[0]
    if first.kind not in rules.announcers or first.gap is not Gap.CHANGE:
        return not rules.allows(first.kind, CONTINUOUS)
    is_short = continuous.start_m - first.start_m < _MIN_ANNOUNCED * rules.announcement_m
    return is_short and not rules.allows(first.before, CONTINUOUS)


def _expected_announcement(rules: Rules) -> str:
    if not rules.announcers:
        return "a line that may lead to a continuous one, before it"
    length = f"at least {rules.announcement_m:g} m of " if rules.announcement_m else ""
    return f"{length}{_join_with_or(rules.announcers)} before a continuous line"


def _join_with_or(kinds: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(kinds[:-1]), *kinds[-1:]])) or "nothing"

"""Scores and facts as plain text, for people."""

from collections.abc import Iterator
from typing import Any


def outline(facts: dict[str, Any], indent: str = "") -> Iterator[str]:
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        if not isinstance(value, dict):
            yield f"{indent}{name:<{width}}  {_brief(value)}"
        elif value and all(isinstance(row, dict) for row in value.values()):
            yield from _table(indent + name, value)
        else:
            yield indent + name
            yield from outline(value, indent + "  ")


def _table(title: str, rows: dict[str, dict[str, Any]]) -> Iterator[str]:
    width = max(len(title), 2 + max(map(len, rows)))
    yield f"{title:<{width}}" + "".join(f"{heading:>11}" for heading in next(iter(rows.values())))
    for name, row in rows.items():
        yield f"  {name:<{width - 2}}" + "".join(f"{_brief(value):>11}" for value in row.values())


def _brief(value: Any) -> str:
    if isinstance(value, list):
        return f"{len(value)}: {' '.join(map(str, value[:12]))}{' ...' * (len(value) > 12)}"
    if isinstance(value, str) and "\n" in value:
        return f"{len(value.splitlines())} lines (see --json)"
    if isinstance(value, float):
        return f"{value:.2f}" if abs(value) >= 0.1 or not value else f"{value:g}"
    return str(value)


def explanation(decisions: list[dict[str, Any]], top: int) -> str:
    """For each decision, its `top` most telling features, with their weights for the label and for its rival."""
    lines = []
    for each in decisions:
        lines.append(f"{each['at']}: {each['label']}" + (f", not {each['rival']}" if each["rival"] else ""))
        lines.append(f"  {each['label']:>8} {each['rival'] or '':>8}  feature")
        telling = sorted(each["features"], key=lambda row: -abs(row["weight"] - (row["rival_weight"] or 0)))[:top]
        for row in [*telling, {**each, "feature": f"all {len(each['features'])} features"}]:
            rival = "" if row["rival_weight"] is None else f"{row['rival_weight']:+.3f}"
            lines.append(f"  {row['weight']:+8.3f} {rival:>8}  {row['feature']}")
    return "".join(f"{line}\n" for line in lines) + "\n"


def findings(summary: dict[str, Any]) -> str:
    lines = list(outline({name: value for name, value in summary.items() if name != "rare"}))
    for each in summary["rare"]:
        advice = f"; is it {each['like']!r}?" if each["like"] else ""
        lines.append(f"{each['at']}: rare: {each['label']!r} comes only {each['count']}x{advice}")
    return "".join(f"{line}\n" for line in lines)

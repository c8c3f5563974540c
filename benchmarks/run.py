"""Time each kernel beside its peers, on one core and through the public interface.

    python benchmarks/run.py [WORD...]

With words, it runs only the rows whose names hold one of them. It stops if two sides disagree on
a result. A missed target is reported, not an error: timings depend on the machine.
"""

import argparse
import json
from pathlib import Path

from timing import best_times, use_one_core

OUT = Path(__file__).parents[1] / "_build" / "bench.json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="run only the rows that hold one of these")
    words = [word.lower() for word in parser.parse_args().words]
    use_one_core()
    from races import RACES  # only now, as NumPy and JAX size their thread pools on import

    chosen = [work for work in RACES if not words or any(word in work.lower() for word in words)]
    if not chosen:
        parser.error("no row matches; the rows are:\n  " + "\n  ".join(RACES))
    records, missed = [], 0
    print(f"{'Work':<46}{'Peer':<14}{'Ours ms':>10}{'Peer ms':>10}{'Ratio':>8}{'Target':>8}")
    for work in chosen:
        race = RACES[work]()
        forms = [form for peer in race.peers for form in peer.forms]
        ours = race.ours()
        for form in forms:  # which also warms each
            race.check(ours, form())
        times = best_times([race.ours, *forms])
        for peer in race.peers:
            ours_s, peer_s = times[race.ours], min(times[form] for form in peer.forms)
            records.append({"work": work, "peer": peer.name, "ours_s": ours_s, "peer_s": peer_s})
            ratio = peer_s / ours_s
            short = ratio < peer.target
            missed += short
            print(
                f"{work:<46}{peer.name:<14}{ours_s * 1e3:>10.3f}{peer_s * 1e3:>10.2f}{ratio:>8.1f}"
                f"{peer.target or '':>8}{'  missed' if short else ''}",
                flush=True,
            )
    OUT.parent.mkdir(exist_ok=True)
    OUT.write_text(json.dumps(records, indent=1) + "\n")
    print(f"Targets missed: {missed}. Wrote {OUT}.")


if __name__ == "__main__":
    main()

"""Scores the guard's hook on fixtures/guard: of the rules shown for an action, which concern it."""

import argparse
import json
import subprocess

from rig import BINARY, ROOT, Home, Json, percent, read_lines


def shown(home: Home, action: Json, session: int, rules: list[Json]) -> set[str]:
    folder = home.project(action["project"])
    if "command" in action:
        call = {"tool_name": "Bash", "tool_input": {"command": action["command"]}}
    else:
        call = {"tool_name": "Edit", "tool_input": {"file_path": str(folder / action["edit"])}}
    payload = json.dumps({"session_id": str(session), "cwd": str(folder), **call})
    done = subprocess.run([BINARY, "hook", "guard"], env=home.env, input=payload, capture_output=True, text=True, check=True)
    context = json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
    return {rule["id"] for rule in rules if rule["text"].split("<")[0][:40] in context}


def score(half: str, errors: bool) -> None:
    lines, home = read_lines(ROOT / f"fixtures/guard/{half}.jsonl"), Home(None)
    rules = [line for line in lines if "text" in line]
    home.load({**rule, "days_ago": 1} for rule in rules)
    right: list[bool] = []
    found: list[bool] = []
    for n, action in enumerate(line for line in lines if "meets" in line):
        own = [rule for rule in rules if rule["project"] == action["project"]]
        got = shown(home, action, n, own)
        right += [rule in action["meets"] for rule in got]
        found += [rule in got for rule in action["meets"]]
        for rule in own:
            if errors and (rule["id"] in got) != (rule["id"] in action["meets"]):
                print("noise" if rule["id"] in got else "miss ", action.get("command") or action["edit"], "|", rule["text"])
    print(f"| {half} | {percent(right):.1f} | {percent(found):.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="score the tuning half alone, and list its errors")
    options = parser.parse_args()

    print("| half | precision | recall |")
    for half in ["tuning"] if options.errors else ["tuning", "held-out"]:
        score(half, options.errors)


if __name__ == "__main__":
    main()

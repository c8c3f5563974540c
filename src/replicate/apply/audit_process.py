"""The process in which ``replicate audit`` runs a user's code.

Its answer goes into a file, so that nothing the pipeline prints, and no way in which it stops,
can pass for a finding.
"""

import json
import sys
from pathlib import Path

from replicate.apply.audit import audit
from replicate.apply.model_file import ModelFile
from replicate.errors import ReplicateError


def main(answer_file: str, target: str, file: str, options: str) -> None:
    # Made absolute first, since loading the pipeline may change the working folder.
    prices = str(Path(file).absolute()) if Path(file).is_file() else file
    answer: dict[str, object]
    try:
        found = audit(ModelFile(target), prices, **json.loads(options))
        answer = {"status": found.exit_status, "text": repr(found), "json": found.as_dict()}
    except (ReplicateError, OSError) as error:
        answer = {"error": str(error)}
    except KeyboardInterrupt:
        answer = {"error": "the audit was interrupted"}
    Path(answer_file).write_text(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])

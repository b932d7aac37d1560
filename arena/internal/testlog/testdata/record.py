"""Runs the test programs in the given archives again, and stores what came of it.

    python3 record.py pytest.txtar ...

Each NAME.sh is run as the tests of an eval_script. Its first line names our format
and the swebench package's parser. NAME.log gets the output, NAME/ the XML reports,
and NAME.swebench the package's verdict with each ID that it finds alone in FAIL_TO_PASS and
then in PASS_TO_PASS. The files named want and differs are written by reading the programs.
PYTEST7, PYTEST8 and PYTEST9 name folders made by pip install --target.
"""
import os, pathlib, re, subprocess, sys, tempfile, types

from swebench.harness import grading, utils


def verdicts(log, parser, instance):
    spec = types.SimpleNamespace(instance_id=instance, log_parser=parser, eval_type="pass_and_fail")
    prediction = {"instance_id": instance, "model_patch": "x"}
    for test in sorted(grading.get_logs_eval(spec, log)[0]):
        words = []
        for spec.FAIL_TO_PASS, spec.PASS_TO_PASS in ([test], []), ([], [test]):
            words.append("yes" if grading.get_eval_report(spec, prediction, log, False)[instance]["resolved"] else "no")
        yield "\t".join(words + [test]) + "\n"


def record(archive, work):
    comment, *parts = re.split(r"(?m)^-- (.+) --\n", archive.read_text())
    files = {n: t for n, t in zip(parts[::2], parts[1::2]) if not re.search(r"\.(log|swebench)$|/TEST-", n)}
    for name, text in files.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(text)

    def portable(text):
        for path in os.environ.get("PYTHONPATH", "").split(":") + [os.environ.get(v) for v in ("PYTEST7", "PYTEST8", "PYTEST9", "NODE_PATH")]:
            text = text.replace(path, "/lib") if path else text
        text = text.replace(str(work), "/testbed").replace(sys.base_prefix, "/usr")
        return text if text.endswith("\n") else text + "\n"

    for name in [n[:-3] for n in files if n.endswith(".sh")]:
        head, command = files[name + ".sh"].split("\n", 1)
        _, _, parser, *instance = head.split()
        lines = ["set -uxo pipefail", ": '>>>>> Start Test Output'", command, ": '>>>>> End Test Output'"]
        out = subprocess.run(["bash", "-c", "\n".join(utils.record_test_exit_code(lines))], cwd=work, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        files[name + ".log"] = portable(out.stdout.decode(errors="replace"))
        (work / "log").write_text(files[name + ".log"])
        files[name + ".swebench"] = "".join(verdicts(work / "log", "parse_log_" + parser, "".join(instance)))
        for report in sorted(work.glob("**/TEST-*.xml")):
            text = re.sub(r"(?s)<properties>.*?</properties>|hostname=\".*?\"", "", report.read_text())
            files[f"{name}/{report.name}"] = portable(text)
            report.unlink()
    archive.write_text(comment + "".join(f"-- {n} --\n{t}" for n, t in files.items()))


for argument in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as folder:
        record(pathlib.Path(argument), pathlib.Path(folder))

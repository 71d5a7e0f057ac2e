import subprocess

from harness import BIN, ROOT


def test_the_uis_types_are_those_of_the_server():
    document = subprocess.check_output([BIN / "rayscope", "openapi"], text=True)
    # The build has installed the UI's packages there.
    generate = ["npm", "--prefix", ROOT / "build/release/web", "run", "--silent", "types"]
    generated = subprocess.check_output(generate, input=document, text=True)
    is_current = generated == (ROOT / "web/src/api/schema.d.ts").read_text()
    assert is_current, "web/src/api/schema.d.ts is out of date. Run `make reference`."

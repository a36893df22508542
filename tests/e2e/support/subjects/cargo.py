"""Rust's standard harness, under Cargo."""

import pytest
from conformance import FAILURE, LAST_WORDS, Subject
from languages import use_cargo

BODIES = {
    "pass": "",
    "skip": "",
    "fail": f'panic!("{FAILURE}")',
    "crash": "std::process::abort()",
    "exit": "std::process::exit(0)",
    "hang": f'println!("{LAST_WORDS}"); std::thread::sleep(std::time::Duration::from_secs(600))',
}
OPENING = """fn begin(line: &str) {
    let log = std::fs::OpenOptions::new().append(true).create(true).open(std::env::var("CONFORMANCE_LOG").unwrap());
    std::io::Write::write_all(&mut log.unwrap(), line.as_bytes()).unwrap();
}
"""


class Cargo(Subject):
    id = "cargo"
    marks = (pytest.mark.slow,)
    lacks = {
        **dict.fromkeys(["odd_names", "shuffle", "only_listed", "discovery"], "the compiler makes the list of tests"),
        **dict.fromkeys(["setup", "teardown"], "tests share no fixtures"),
    }

    def write(self, muster, tests, fault):
        use_cargo(muster)
        functions = (
            f'#[test] {"#[ignore]" * (behaviour == "skip")} fn {name}() {{ begin("{name}\\n"); {BODIES[behaviour]} }}\n'
            for name, behaviour in tests.items()
        )
        muster.write("tests/shop.rs", OPENING + "".join(functions))
        return []


SUBJECTS = [Cargo()]

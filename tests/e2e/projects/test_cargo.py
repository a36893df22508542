"""The Cargo runner. test_conformance.py has the rest."""

from languages import use_cargo

LIBRARY = """/// ```
/// assert_eq!(shop::half(4), 3);
/// ```
/// ```compile_fail
/// shop::whole();
/// ```
pub fn half(n: i32) -> i32 { n / 2 }

#[cfg(feature = "extra")]
#[test]
fn knows_its_package() {
    let variable = |name| std::env::var(name).unwrap();
    assert_eq!(variable("CARGO_PKG_VERSION_MINOR") + &variable("SHOP"), "2open");
    assert!(std::path::Path::new(&variable("CARGO_MANIFEST_DIR")).join("src/lib.rs").exists());
}

#[test]
#[should_panic]
fn panics() { panic!() }

#[test]
fn says_ok() { println!("ok"); print!("test says_ok ... "); panic!("not so") }
"""
BUILD_SCRIPT = 'fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made", "").unwrap() }'
USES_THE_BUILD = """#[test]
fn built() {
    assert!(std::fs::exists(std::env::var("OUT_DIR").unwrap() + "/made").unwrap());
    assert!(std::process::Command::new(env!("CARGO_BIN_EXE_part")).status().unwrap().success());
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/note"), "").unwrap();
}
"""


def test_a_workspace_gives_what_cargo_test_gives(muster, place):
    use_cargo(
        muster,
        '[features]\nextra = []\n[[test]]\nname = "own"\nharness = false\n[workspace]\nmembers = ["part", "macros"]\n',
    )
    muster.write(".cargo/config.toml", '[env]\nSHOP = "open"\n')
    muster.write("src/lib.rs", LIBRARY)
    muster.write("tests/own.rs", "fn main() { std::process::exit(3) }\n")
    muster.write("part/Cargo.toml", '[package]\nname = "part"\nversion = "0.1.0"\nedition = "2021"\n')
    muster.write("part/src/main.rs", "fn main() {}\n#[test]\nfn in_member() {}\n")
    muster.write("part/build.rs", BUILD_SCRIPT)
    muster.write("part/tests/built.rs", USES_THE_BUILD)
    muster.write("macros/Cargo.toml", '[package]\nname = "macros"\nversion = "0.1.0"\n[lib]\nproc-macro = true\n')
    muster.write("macros/src/lib.rs", "#[test]\nfn in_macros() {}\n")
    result = place.run("--", "--features", "extra").expect(1)
    docs = "doc tests > src/lib.rs - half"
    assert result.outcomes == {
        **dict.fromkeys(
            ["knows_its_package", "panics", "in_member", "in_macros", "built", f"{docs} (line 4)"], "passed"
        ),
        **dict.fromkeys(["says_ok", "shop/tests/own.rs", f"{docs} (line 1)"], "failed"),
    }
    assert "right: 3" in result.tests[f"{docs} (line 1)"]["message"] and result.errors == []
    assert "not so" in result.tests["says_ok"]["message"]


def test_a_program_has_one_process_with_a_thread_for_each_slot(muster):
    use_cargo(muster)
    body = """static BOTH: std::sync::Barrier = std::sync::Barrier::new(2);
    #[test] fn a() { BOTH.wait(); println!("from a") }
    #[test] fn b() { BOTH.wait(); println!("from b") }"""
    muster.write("tests/shop.rs", body)
    result = muster.run("-j", "2").expect(0)
    assert {name: test["output"] for name, test in result.tests.items()} == {"a": "from a\n", "b": "from b\n"}


def test_tests_that_share_a_lock_have_one_thread(muster):
    use_cargo(muster)
    check = 'assert!(std::env::args().any(|word| word == "--test-threads=1"))'
    muster.write("tests/shop.rs", "".join(f"#[test] fn {name}() {{ {check} }}\n" for name in "ab"))
    muster.write("muster.toml", '[[rule]]\nfilter = "Name=a|Name=b"\nlock = "database"\n')
    muster.run("-j", "2").expect(0)


def test_a_death_among_threads_is_traced_to_its_test_or_fails_the_run(muster):
    use_cargo(muster)
    body = """use std::{env, process, thread};
    fn shares() -> bool { env::args().any(|word| word == "--test-threads=2") }
    #[test] fn dies() { if shares() || env::var("ALWAYS").is_ok() { process::abort() } }
    #[test] fn waits() { while shares() { thread::park() } }"""
    muster.write("tests/shop.rs", body)
    traced = muster.run("-j", "2", env={"ALWAYS": "1"}).expect(1)
    assert traced.outcomes == {"dies": "crashed", "waits": "passed"} and traced.errors == []
    assert "side by side" in muster.run("-j", "2").expect(1).text


def test_a_rerun_never_uses_a_program_that_the_build_has_replaced(muster):
    use_cargo(muster)
    muster.write("tests/shop.rs", "#[test] fn a() {}")
    muster.run().expect(0)
    muster.write("tests/shop.rs", "#[test] fn a() { panic!() }")
    muster("runs", "rerun", "1").expect(1)
    manifest = muster.project / "Cargo.toml"
    manifest.write_text(manifest.read_text() + "\n[profile.dev]\nopt-level = 1\n")
    assert "no longer makes" in muster("runs", "rerun", "1").expect(2).err

"""Local runs that share a folder."""

from harness import wait_until


def test_a_run_that_cannot_deploy_beside_another_is_incomplete(muster):
    for name in ("first", "second"):
        muster.write(f"{name}/app.ini", name)
        test = '[[test]]\nname = "t"\ncommand = "touch started; until test -e go; do sleep 0.05; done"\n'
        muster.write(f"{name}.toml", f'[[deploy]]\nfrom = "{name}"\nto = "settings"\n{test}')
    first = muster.start_run("first.toml")
    wait_until((muster.project / "started").exists)
    second = muster.run("second.toml").expect(3)
    assert second.outcomes == {"t": "not_run"} and "another run has deployed" in second.text
    muster.write("go", "")
    first.finish().expect(0)

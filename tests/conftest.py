"""The options of the end-to-end tests. Given no path, pytest 7 looks for them only here."""


def pytest_addoption(parser):
    parser.addoption("--engines", action="store_true", help="also test pools on Slurm and Kubernetes")
    parser.addoption("--packages", action="store_true", help="also try the packages in a clean root")
    parser.addoption("--windows", action="store_true", help="also test muster.exe under wine")
    parser.addoption("--postgresql", action="store_true", help="run only the tests that use a lab, on PostgreSQL")

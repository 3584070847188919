"""The suites that run against real stacks. `make stacks` runs those that this machine allows."""


def pytest_addoption(parser):
    parser.addoption(
        "--free-moves", type=int, default=12, help="how many moves must raise no slip alarm in Gazebo"
    )

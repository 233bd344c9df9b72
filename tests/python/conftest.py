"""The `device` fixture."""

import os

import pytest

import tercet as tc

# SciPy reads this when it is first imported.
os.environ["SCIPY_ARRAY_API"] = "1"


def chosen_devices():
    """Those that TERCET_TEST_DEVICES lists, with commas; if it is unset, every device present."""
    listed = os.environ.get("TERCET_TEST_DEVICES")
    return tc.devices() if listed is None else [tc.Device(name) for name in listed.split(",")]


def pytest_report_header():
    return [f"{device} is {device.name}" for device in chosen_devices()]


def pytest_sessionstart():
    for device in chosen_devices():
        try:
            tc.synchronize(device)
        except tc.DeviceError as error:
            raise pytest.UsageError(f"TERCET_TEST_DEVICES: {error}") from error


@pytest.fixture(params=chosen_devices(), ids=str)
def device(request):
    """Each device in turn, as a `tercet.Device`."""
    return request.param

"""Says how to install fio on this machine. `make setup` runs it when it could not."""

import shutil

_COMMANDS = {
    "apt-get": "sudo apt-get install fio",
    "dnf": "sudo dnf install fio",
    "pacman": "sudo pacman -S fio",
    "zypper": "sudo zypper install fio",
    "apk": "sudo apk add fio",
}


def install_command() -> str:
    found = (command for manager, command in _COMMANDS.items() if shutil.which(manager))
    return next(found, "micromamba install --channel conda-forge fio")


if __name__ == "__main__":
    print(f"fio is not installed; all but its own cells will run. To add it: {install_command()}")

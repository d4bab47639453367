"""`edged firmware`: build the 12 Hz firmware, and put it on an emonTx V3.4."""

import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import click

import firmware_bridge
from edged.base.errors import InputError
from edged.base.files import replacing
from edged.io.sources.ports import PortError, claim

SOURCES = Path(firmware_bridge.__file__).with_name("firmware")
COMPILE = ("-mmcu=atmega328p", "-DF_CPU=16000000UL", "-std=gnu11", "-Os", "-mrelax", "-Wall", "-Wextra")
BAUD = 115200  # of the board's bootloader


@click.group()
def firmware() -> None:
    """Build or flash the 12 Hz firmware for the emonTx V3.4."""


@firmware.command()
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="build", show_default=True)
def build(out: Path) -> None:
    """Compile it to emontx.hex and emontx.elf."""
    click.echo(f"Built {compile_into(out)}")


@firmware.command()
@click.argument("port")
@click.option(
    "--image",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Flash this .hex file instead, such as the saved stock firmware.",
)
@click.confirmation_option(prompt="This replaces the node's firmware, after saving a copy. Is it an emonTx V3.4?")
def flash(port: str, image: Path | None) -> None:
    """Put it on the node at PORT, after saving what is there."""
    try:
        claim(port, BAUD).close()
    except PortError as error:
        raise InputError(str(error)) from error
    avrdude = ("avrdude", "-q", "-p", "atmega328p", "-c", "arduino", "-b", str(BAUD), "-P", port, "-D", "-U")
    saved = next(path for number in count(1) if not (path := Path(f"emontx-saved-{number}.hex")).exists())
    with tempfile.TemporaryDirectory() as folder:
        image = image or compile_into(Path(folder))
        with replacing(saved) as draft:
            _run(*avrdude, f"flash:r:{draft}:i")
        click.echo(f"To go back: edged firmware flash {port} --image {saved}")
        _run(*avrdude, f"flash:w:{image}:i")
    click.echo("Flashed and verified.")


def compile_into(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    program, image = folder / "emontx.elf", folder / "emontx.hex"
    _run("avr-gcc", *COMPILE, "-o", str(program), *map(str, sorted(SOURCES.glob("*.c"))), "-lm")
    _run("avr-objcopy", "-O", "ihex", "-j", ".text", "-j", ".data", str(program), str(image))
    return image


def _run(program: str, *arguments: str) -> None:
    if not shutil.which(program):
        raise InputError(f"{program} is missing: run `sudo apt install gcc-avr avr-libc avrdude`")
    if subprocess.run([program, *arguments], check=False).returncode:
        raise click.ClickException(f"{program} failed, for the reason above")

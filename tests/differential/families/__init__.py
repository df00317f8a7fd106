"""One module for each family of commands. Each defines `FAMILY`."""

import importlib
import pkgutil

from tests.differential.family import Family

FAMILIES: dict[str, Family] = {
    module.name: importlib.import_module(f"{__name__}.{module.name}").FAMILY
    for module in pkgutil.iter_modules(__path__)
}

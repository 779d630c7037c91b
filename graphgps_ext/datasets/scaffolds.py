"""The scaffold of a molecule: its rings and what links them (Bemis and Murcko 1996)."""

from functools import cache, lru_cache, partial
from typing import Any

from graphgps_ext.errors import needing_extra

# Common counter-ions with rings that RDKit's lists lack: besylate, napsylate, camsylate,
# pamoate, saccharinate, picrate, benzoate, salicylate and xinafoate.
MORE_SALTS = """\
O=S(=O)(O)c1ccccc1
O=S(=O)(O)c1ccc2ccccc2c1
CC1(C)C2CCC1(CS(=O)(=O)O)C(=O)C2
O=C(O)c1cc2ccccc2c(Cc2c(O)c(C(=O)O)cc3ccccc23)c1O
O=C1NS(=O)(=O)c2ccccc12
O=[N+]([O-])c1cc([N+](=O)[O-])c(O)c([N+](=O)[O-])c1
O=C(O)c1ccccc1
O=C(O)c1ccccc1O
O=C(O)c1ccc2ccccc2c1O
"""


@lru_cache(500_000)
def scaffold(smiles: str, of_parent: bool = True) -> str:
    """Return the scaffold without stereochemistry, by default of a salt's parent molecule."""
    with needing_extra("molecules"):
        from rdkit import Chem, rdBase
        from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles)
        return MurckoScaffoldSmiles(mol=parent(molecule) if of_parent else molecule)


def parent(molecule: Any) -> Any:
    """Return the largest part that is no known counter-ion or solvent, without its charges."""
    from rdkit import Chem

    removers, uncharger = standardisers()
    if len(Chem.GetMolFrags(molecule)) > 1:
        for remove in removers:
            molecule = remove(molecule)
        parts = Chem.GetMolFrags(molecule, asMols=True)
        molecule = max(parts, key=lambda part: (part.GetNumHeavyAtoms(), Chem.MolToSmiles(part)))
    return uncharger.uncharge(molecule)


@cache
def standardisers() -> tuple[list[Any], Any]:
    from rdkit.Chem.MolStandardize import rdMolStandardize
    from rdkit.Chem.SaltRemover import SaltRemover

    salts = SaltRemover(), SaltRemover(defnData=MORE_SALTS)
    removers = [partial(one.StripMol, dontRemoveEverything=True) for one in salts]
    return [*removers, rdMolStandardize.FragmentRemover().remove], rdMolStandardize.Uncharger()

"""`load`: a model file as a model."""

from typing import Any

from ensemblage.core.checks import check_choice
from ensemblage.core.estimator import Estimator
from ensemblage.evaluation.result import Evaluation
from ensemblage.files.inspection import contents_of
from ensemblage.files.model.archive import (
    ARRAYS,
    Location,
    UntrustedFileError,
    open_archive,
    require,
)
from ensemblage.files.model.decoding import Decoder
from ensemblage.files.model.soundness import check_part, try_out


def load(path: Location, *, trusted: bool = False) -> Any:
    """Read a fitted model, or a result of `evaluate`, that `save` wrote.

    Parameters
    ----------
    path : str or Path
    trusted : bool, default False
        Allow pickles and formulas, which can run any code. Only a model with another package's
        learner, a function of your own or a formula has those.

    Raises
    ------
    ValueError
        If the file is damaged, altered, too large or too new, or holds code and is not trusted.

    Examples
    --------
    >>> import tempfile
    >>> from ensemblage import learners, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(learners.MeanRegressor().fit([[0], [1]], [1, 3]), f"{folder}/model.ens")
    ...     load(f"{folder}/model.ens").predict([[5]])
    array([2.])
    """
    check_choice("trusted", trusted, (False, True))
    with open_archive(path) as archive:
        entries = archive.objects()
        contents = contents_of(archive, entries)
        if contents.needs_trust and not trusted:
            raise UntrustedFileError(
                f"{path} holds {contents.code}, which can run any code. "
                "If you trust its source, load it with trusted=True."
            )
        decoder = Decoder(archive.read(ARRAYS), trusted=trusted)
        for entry in entries:
            decoder.add(entry)
            check_part(decoder.objects[-1])
        model = decoder.objects[-1]
        fitted = model.model if isinstance(model, Evaluation) else model
        require(isinstance(fitted, Estimator) and hasattr(fitted, "schema_"), "it holds no model")
        if not contents.needs_trust:  # outside code may rightly refuse a row of missing values
            try_out(decoder.objects, fitted)
            str(model)
        return model

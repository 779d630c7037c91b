"""Scores over a whole split, under GraphGPS's names."""

from torch import Tensor
from torchmetrics.functional import classification


def classification_scores(logits: Tensor, labels: Tensor) -> dict[str, float]:
    """Accuracy and F1: of the positive class for a single logit, with ROC AUC; else macro."""
    if logits.size(1) == 1:
        predicted = (logits[:, 0] > 0).long()
        # In float32 the probabilities of confident nodes would tie at 1.
        probability = logits[:, 0].cpu().double().sigmoid()
        scores = {
            "f1": classification.binary_f1_score(predicted, labels),
            "auc": classification.binary_auroc(probability, labels.cpu()),
        }
    else:
        predicted = logits.argmax(1)
        scores = {"f1": classification.multiclass_f1_score(predicted, labels, logits.size(1))}
    accuracy = int((predicted == labels).sum()) / len(labels)
    return {"accuracy": accuracy} | {name: float(score) for name, score in scores.items()}

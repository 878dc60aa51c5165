"""What all models share: units, sampling, gradients, the training loop and model files."""

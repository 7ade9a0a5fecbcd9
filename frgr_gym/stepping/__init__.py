"""The parts of the Gymnasium environments: their spaces, prefetched instances and running episodes."""

from frgr_gym.errors import InputError

__all__ = ["InputError"]

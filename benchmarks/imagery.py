"""Simulated EEG of imagined movements of the left and the right hand.

Twice as many dipoles as electrodes are mixed by a simple lead field. Each one's power varies from trial to trial, alone
and with others, and three of them give occasional artefacts. The class moves the power of four dipoles over the motor
areas, in opposite directions on the two sides. The test recording has a slightly different lead field and powers.
"""

from dataclasses import dataclass

import numpy as np

_MOTOR_AREAS = np.array([[-0.5, 0], [0.5, 0], [-0.4, 0.3], [0.4, 0.3]])
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_TEST_TRIALS = 200


@dataclass(frozen=True)
class Imagery:
    """Changes of power are those of its logarithm, and changes of the lead field are relative.

    Attributes:
        frames: Independent samples in a trial.
        effect: The typical change in the motor dipoles' power between the classes.
        fluctuation: The typical deviation of a dipole's power between trials.
        drift: The change of the lead field between the recordings.
        movement: That between the classes, which no spatial filter of the motor dipoles accounts for.
    """

    channels: int
    trials: int
    frames: int
    effect: float
    fluctuation: float = 0.35
    drift: float = 0.05
    movement: float = 0.0

    def subject(self, seed: int) -> tuple[np.ndarray, ...]:
        """The covariances and labels of a training recording, and then those of a test recording."""
        random, sources = np.random.default_rng(seed), 2 * self.channels
        lead = self._lead_field(random)
        moved = self.movement * random.normal(size=lead.shape) / self.channels**0.5
        powers = np.append(random.normal(0.3, 0.3, 4), random.normal(0, 0.8, sources - 4))
        deviations = self.fluctuation * np.append(np.ones(4), random.lognormal(0, 0.5, sources - 4))
        effects = np.pad(self.effect * random.uniform(0.4, 1.6) * np.array([1, -1, 0.5, -0.5]), (0, sources - 4))
        together = random.normal([[0.2], [0], [0]], 0.15, (3, sources))
        recordings = []
        for count in (self.trials, _TEST_TRIALS):
            labels = random.permutation(np.arange(count) % 2)
            logs = random.normal(powers + random.normal(0, 3 * self.drift, sources), deviations, (count, sources))
            logs += random.normal(size=(count, 3)) @ together + (labels[:, None] - 0.5) * effects
            logs[:, -3:] += 3 * (random.random((count, 3)) < 0.05)
            changes = random.normal(random.normal(0, self.drift, lead.shape), 0.03, (count, *lead.shape))
            mixing = lead + (labels[:, None, None] - 0.5) * moved + changes / self.channels**0.5
            signals = mixing @ random.normal(0, np.exp(logs / 2)[..., None], (count, sources, self.frames))
            signals += random.normal(0, 0.1 * random.lognormal(0, 0.15, (count, self.channels, 1)), signals.shape)
            recordings += [signals @ signals.swapaxes(1, 2) / self.frames, labels]
        return tuple(recordings)

    def _lead_field(self, random: np.random.Generator) -> np.ndarray:
        """The potential of each dipole below a plane at electrodes that fill the unit disk, scaled to unit norm."""
        index, sources = np.arange(self.channels) + 0.5, 2 * self.channels
        angles = _GOLDEN_ANGLE * index
        electrodes = np.sqrt(index / self.channels)[:, None] * np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)
        places = np.concatenate([random.normal(_MOTOR_AREAS, 0.1), random.uniform(-1, 1, (sources - 4, 2))])
        offsets = electrodes[:, None] - np.column_stack([places, -random.uniform(0.25, 0.6, sources)])
        lead = (offsets * random.normal([0, 0, 1], 1, (sources, 3))).sum(-1) / np.linalg.norm(offsets, axis=-1) ** 3
        return lead / np.linalg.norm(lead, axis=0)

"""Light rays in a medium whose index changes along one hidden direction: the paper's Fig. 2.

python -m benchmarks.light_rays
"""

import numpy as np

import brachis as bx
from benchmarks.common import result_path, table
from brachis.learning.fermat.cost_field import fit_cost_field

RATE = 100


def refractive_index(height):
    """A bright band across the medium."""
    return 1 + 0.8 * np.exp(-((height / 0.5) ** 2))


def light_rays(size, count=20, frames=400, noise=0.0, seed=0):
    """Rays as trajectories in `size` dimensions, randomly rotated, and the hidden direction.

    They start far apart sideways, so the data's widest direction is not the one that matters.
    """
    random = np.random.default_rng(seed)
    rotation = np.linalg.qr(random.normal(size=(size, size)))[0]
    hidden, sideways = rotation[0], rotation[1:]
    momenta = random.uniform(0.4, 0.9, count)

    def velocity(state):
        """Snell's law: the momentum n·sin θ along the band is conserved."""
        index = refractive_index(state[0])
        return np.array([np.sqrt(index**2 - momenta**2), momenta]) / index**2

    states, step = [np.array([random.uniform(-1.4, -1.0, count), np.zeros(count)])], 1 / RATE
    for _ in range(frames - 1):
        states.append(states[-1] + step * velocity(states[-1] + step / 2 * velocity(states[-1])))
    rays = []
    for heights, across in np.transpose(states, (2, 1, 0)):
        heading = random.normal(size=size - 1) @ sideways
        origin = random.uniform(-4, 4) * sideways[0]
        poses = origin + np.outer(heights, hidden)
        poses += np.outer(across, heading / np.linalg.norm(heading))
        rays.append(bx.Trajectory(poses + noise * random.normal(size=poses.shape), rate=RATE))
    return rays, hidden


def principal_component(rays):
    poses = np.concatenate([ray.positions for ray in rays])
    return np.linalg.eigh(np.cov(poses.T))[1][:, -1]


def degrees_between(first, second):
    return float(np.degrees(np.arccos(min(abs(first @ second), 1.0))))


def draw(path):
    from matplotlib.figure import Figure

    rays, hidden = light_rays(2, seed=1)
    found = {"Fermat": bx.fermat_components(rays).components[0], "PCA": principal_component(rays)}
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    medium, *panels = figure.subplots(1, 3)
    x, y = np.meshgrid(np.linspace(-6, 6, 300), np.linspace(-6, 6, 300))
    medium.pcolormesh(x, y, refractive_index(x * hidden[0] + y * hidden[1]), cmap="gray", vmin=0.5)
    for ray in rays:
        medium.plot(*ray.positions.T, "--", color="gold", linewidth=1)
    medium.set(aspect="equal", title="Rays, and the first component of each method")
    poses = np.concatenate([ray.positions for ray in rays])[::20]
    for panel, (name, direction), colour in zip(panels, found.items(), ("C3", "C0"), strict=True):
        medium.arrow(0, 0, *(3.5 * direction), color=colour, width=0.08, zorder=3, label=name)
        places = np.linspace((poses @ direction).min() - 0.3, (poses @ direction).max() + 0.3, 300)
        panel.plot(poses @ direction, refractive_index(poses @ hidden), ".", color="0.7", ms=3)
        panel.plot(places, fit_cost_field(rays, direction).reduced(places[:, None]), colour)
        panel.set(title=f"Cost learned along the {name} component", ylim=(0.8, 2.4))
    medium.legend()
    figure.savefig(path, dpi=110)


def main():
    rows = []
    for size in (2, 990):
        for noise in (0.0, 0.001, 0.01):
            rays, hidden = light_rays(size, noise=noise)
            found = bx.fermat_components(rays).components
            angles = [
                degrees_between(each, hidden) for each in (found[0], principal_component(rays))
            ]
            rows.append([size, noise, len(found), *angles])
    header = ["Dimensions", "Noise on each coordinate", "d chosen", "Fermat, °", "PCA, °"]
    table("Light rays: the first component's angle to the truth", header, rows)
    draw(path := result_path("light_rays.png"))
    print(f"\nThe figure is in {path}.")


if __name__ == "__main__":
    main()

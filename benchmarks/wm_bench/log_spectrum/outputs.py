"""The files that an analysis may leave: the modes of frames as images, and a page."""

from pathlib import Path

from wm_agents.files import check_writable
from wm_bench.log_spectrum import mode_images
from wm_bench.log_spectrum.analysis import Analysis
from wm_envs.datasets import Dataset


class Outputs:
    """It is made before the work, so that a folder that will not do is refused at once."""

    def __init__(
        self,
        dataset: Dataset,
        images: Path | None,
        out: Path | None,
        usual_images: Path | None = None,
    ) -> None:
        """Modes of frames are drawn in `images`, or else in `usual_images`. `out` gets a page."""
        if images and not dataset.frame:
            raise ValueError(
                f"--images needs frames, but the observations have shape {dataset.shape}"
            )
        if usual_images and dataset.frame and not images:
            images = mode_images.folder_for(dataset.path, usual_images)
        if images:
            mode_images.earlier_images(images)
            check_writable(images / mode_images.SHEET)
        if out:
            from wm_bench.log_spectrum import log_page  # It loads matplotlib and PyTorch.

            log_page.earlier_files(out)
            check_writable(out / log_page.PAGE)
        self.images, self.out = images, out

    def write(self, analysis: Analysis) -> list[str]:
        """Returns notes of where the files are."""
        log, notes = analysis.log, []
        if self.images and log.frame:
            mode_images.write_images(self.images, analysis.findings.spectrum, log.frame, log.path)
            notes.append(f"the modes are drawn in {self.images}")
        if self.out:
            from wm_bench.log_spectrum import log_page

            log_page.write(analysis, self.out)
            notes.append(f"the page is {self.out / log_page.PAGE}")
        return notes

"""Records programs on the stand-ins for CUDA, CUPTI and NVML, for the tests of memory."""

import standin
from harness import Case

MIB = 1 << 20
CAUSES = "nothing launch tracer start context module limit first-use allocation object".split()
ACTIONS = {1: "+", 2: "-", 3: "refused "}


class PoolCase(Case):
    def record(self, *command, options=(), status=0, **settings):
        figures = self.dir / "nvml"
        figures.mkdir(exist_ok=True)
        settings = {"LD_LIBRARY_PATH": standin.FOLDER, "FAKE_NVML_FOLDER": figures, **settings}
        self.trace = self.dir / "run.gputrace"
        self.done = self.gputrace("record", "-f", "-o", self.trace, *options, "--", *command,
                                  status=status,
                                  env={name: str(value) for name, value in settings.items()})

    def rows(self, sql):
        return [tuple(row.values()) for row in self.query(self.trace, sql)]

    def column(self, sql):
        return [row[0] for row in self.rows(sql)]

    def notes(self):
        return " ".join(self.column("SELECT text FROM note"))

    def pieces(self):
        """As "+512 -512 refused 1024"."""
        return " ".join(f"{ACTIONS[action]}{size}" for action, size in self.rows(
            "SELECT action, bytes FROM memory_event WHERE kind = 11 ORDER BY id"))

    def reserved_mib(self):
        return self.column(f"SELECT reserved_bytes / {MIB} FROM pool_sample ORDER BY id")

    def changes(self, device=0):
        """Each change in what the driver charges, as its cause and its MiB."""
        return [(CAUSES[cause], change // MIB) for cause, change in self.rows(f"""
            SELECT cause, process_bytes - lag(process_bytes, 1, 0) OVER (ORDER BY r.id)
              FROM reading r JOIN device d ON d.id = r.device
             WHERE cause IS NOT NULL AND d.ordinal = {device} ORDER BY r.id""") if change]

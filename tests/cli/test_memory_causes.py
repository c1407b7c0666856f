"""From totals to causes: kept graphs, leaked objects, unused reserve, the driver's limits, and roles."""

import json

from harness import RECORDINGS, SHARED, Case, needs_shared
from memory_timeline import *
from timeline import KIB, PINNED

PACKAGES = "/lib/python3/site-packages"
CALL = f"Module._call_impl {PACKAGES}/torch/nn/modules/module.py:1"
ENGINE = (f"? @/lib/libc.so.6 > torch::autograd::Engine::thread_main @{PACKAGES}/torch/lib/libtorch_cpu.so"
          f" > {ALLOCATOR}")


def in_model(number, layer="Linear"):
    return (f"train train.py:{number} > {CALL} > Net.forward {PACKAGES}/zoo/net.py:5 > {CALL}"
            f" > {layer}.forward {PACKAGES}/torch/nn/modules/layer.py:9")


def in_torch(number, function, file):
    return f"train train.py:{number} > {function} {PACKAGES}/torch/{file}:3"


class Training(Program):
    """PyTorch's pool, with a thread for backward passes."""

    def __init__(self):
        super().__init__()
        self.tensors, self.engine = self.pool(PYTORCH), self.thread()

    def tensor(self, size, at, thread=1, padding=0):
        self.next_address += 1 << 32
        self.memory(ALLOCATED, self.wait(), self.next_address, size + padding, PIECE, at, thread,
                    pool=self.tensors, requested_bytes=size)
        self.work(at=at, thread=thread)
        return self.next_address

    def release(self, addresses, thread=1):
        for address in addresses:
            self.memory(RELEASED, self.wait(), address, None, PIECE, thread=thread, pool=self.tensors)

    def forward(self, number, layers=3):
        batch = self.tensor(MIB, "train train.py:1")
        kept = [self.tensor(10 * MIB, in_model(number)) for _ in range(layers)]
        self.release([self.tensor(MIB, in_model(number, "Dropout")), batch])
        return kept


class Growth(Case):
    def test_a_kept_graph_has_its_rate_and_the_time_left(self):
        t = Training()
        for _ in t.steps(8):
            t.forward(7)
        growth, = self.findings(t, "growth")
        self.assertEqual((growth["site"]["line"], growth["bytes"] // (10 * MIB)), (7, 24))
        self.assertIn("keeps the autograd graph", growth["title"])
        self.assertRegex(growth["fix"], r"detach\(\).*no_grad\(\)")
        self.assertIn("30.0 MiB in each of 8 steps", growth["detail"])
        self.assertIn(f"GPU is full after about {(16 * 1024 - 242) // 30} more steps", growth["detail"])

    def test_the_lines_of_the_users_own_model_are_one_finding_that_names_its_caller(self):
        t = Training()
        for _ in range(8):
            t.release([t.tensor(MIB, "train train.py:1")])
            for number in (20, 21, 22):
                t.tensor(number * MIB, f"train train.py:7 > {CALL} > Net.forward model.py:{number}")
        whole, *parts = self.findings(t, "growth")
        self.assertEqual((whole["site"]["line"], [f["part_of"] for f in parts]), (22, [whole["rank"]] * 2))
        self.assertIn("called from train.py:7", whole["detail"])
        self.assertIn("328 MiB more from 2 other lines", whole["detail"])

    def test_one_result_of_each_pass_is_no_graph(self):
        t = Training()
        for _ in range(12):
            t.release(t.forward(7)[1:])
        growth, = self.findings(t, "growth")
        self.assertNotIn("graph", growth["title"])

    def test_the_layers_of_one_pass_are_no_growth_although_they_free_scratch(self):
        t = Training()
        t.tensor(MIB, in_model(7, "Embedding"))
        for _ in range(200):
            t.tensor(10 * MIB, in_model(7))
            t.release([t.tensor(MIB, in_model(7, "Dropout"))])
        self.assertEqual(self.findings(t, "growth"), [])

    def test_a_list_of_losses_is_not_blamed_for_its_lines_scratch(self):
        for size, expected in ((512, []), (64 * KIB, [30 * 64 * KIB])):
            t = Training()
            for _ in t.steps(30):
                activations = t.forward(7, layers=20)
                t.tensor(size, in_model(7, "Loss"))
                t.release(activations)
            self.assertEqual([f["bytes"] for f in self.findings(t, "growth")], expected)

    def test_a_tensor_that_is_joined_with_each_result_needs_no_marks(self):
        t = Training()
        kept = []
        for step in range(40):
            kept.append(t.tensor((step + 1) * MIB, "train train.py:3"))
            t.release([kept.pop(0)] if step else [])
        self.assertEqual([f["site"]["line"] for f in self.findings(t, "growth")], [3])


class Objects(Case):
    def program(self, destroys, rounds=8, t=None):
        t = t or Program()
        for number in range(rounds):
            t.do("cudaEventCreate", 2, line(4), object=1000 + number)
            t.work(at=line(5))
            t.do("cudaStreamSynchronize", 2, line(6))
            if destroys == "each":
                t.do("cudaEventDestroy", 2, line(7), object=1000 + number)
            if destroys == "reset":
                t.do("cudaDeviceReset", 2, line(7))
        for number in range(rounds if destroys == "at the end" else 0):
            t.do("cudaEventDestroy", 2, line(8), object=1000 + number)
        return t

    def test_those_never_destroyed_leak_where_they_are_made(self):
        t = self.program(None)
        t.do("cudaDeviceReset", 2, line(9))
        leak, = self.findings(t, "leak")
        self.assertEqual((leak["site"]["line"], leak["count"], leak["bytes"]), (4, 8, None))
        self.assertIn("cudaEventDestroy", leak["fix"])

    def test_near_misses(self):
        for destroys in ("each", "at the end", "reset"):
            self.assertEqual(self.findings(self.program(destroys), "leak"), [], destroys)
        killed, set_up = self.program(None), self.program(None)
        killed.set("process", exited=0)
        for _ in range(50):
            set_up.work(at=line(20))
        self.assertEqual(self.findings(killed, "leak") + self.findings(set_up, "leak"), [])


class Reserve(Case):
    def program(self, sizes):
        """Each tensor gets a new segment."""
        t = Program()
        pool, reserved = t.pool(PYTORCH), 0
        for size in sizes:
            base = t.take(size * MIB, script(4))
            reserved += size * MIB
            t.sample(pool, reserved, 0)
            t.piece(pool, base, size * MIB, script(4))
            t.work()
            t.drop(pool, base, size * MIB)
        return t

    def test_it_says_why_the_reserve_was_of_no_use(self):
        sizes, = self.findings(self.program([500, 600, 700, 800]), "unused-reserve")
        self.assertEqual((sizes["site"]["line"], sizes["bytes"]), (4, 1800 * MIB))
        self.assertIn("keep getting larger", sizes["detail"])
        self.assertIn("expandable_segments", sizes["fix"])
        streams, = self.findings(self.program([600] * 4), "unused-reserve")
        self.assertIn("serves only the stream", streams["detail"])
        self.assertNotIn("expandable_segments", streams["fix"])

    def test_it_takes_twice_the_use_and_a_gib(self):
        for sizes in ([2000, 2001], [100, 200, 300, 400, 500]):
            self.assertEqual(self.findings(self.program(sizes), "unused-reserve"), [])

    def test_a_jax_pool_that_grew_on_demand_is_no_preallocation(self):
        for size, expected in ((12 * GIB, 1), (8 * GIB, 0)):
            t = Program()
            t.take(size, f"train train.py:2 > tsl::BFCAllocator::Extend @{PACKAGES}/jaxlib/xla.so")
            self.assertEqual(len(self.findings(t, "unused-reserve")), expected)
            self.assertNotIn("Holding less", self.report(t))

    def test_pinned_rounding_shows_only_in_a_copy_of_most_of_a_segment(self):
        for copied, expected in ((150, [212 * MIB]), (250, []), (10, [])):
            t = Program()
            for _ in range(2):
                t.take(256 * MIB, f"train train.py:2 > {TORCH}", name="cudaHostAlloc", kind=PINNED)
            t.copy("cudaMemcpyAsync", t.now, t.now + 5, (t.now + 6, t.now + 90), PINNED, DEVICE, copied * MIB)
            self.assertEqual([f["bytes"] for f in self.findings(t, "padding")], expected)


class Driver(Case):
    def with_stacks(self, size):
        t = Program()
        t.charge(CONTEXT, 500 * MIB)
        t.work(took=100, at=line(2))
        t.read()
        t.do("cudaDeviceSetLimit", 50, line(3), object=1, bytes=16 * KIB)
        t.work(took=100, at=line(4))
        t.charged += size
        t.read(LIMIT, BEFORE, line(5))
        return t

    def test_the_call_that_raised_the_limit_is_named_although_a_later_one_was_read(self):
        finding, = self.findings(self.with_stacks(4 * GIB), "driver-memory")
        self.assertEqual((finding["site"]["line"], finding["bytes"]), (3, 4 * GIB))
        self.assertIn("cudaLimitStackSize to 16.0 KiB", finding["detail"])
        self.assertEqual(self.findings(self.with_stacks(200 * MIB), "driver-memory"), [])

    def test_memory_given_back_late_is_not_negative_unexplained(self):
        t = Program()
        t.charge(CONTEXT, 500 * MIB)
        t.charge(OBJECT, 10 * MIB)
        t.charged -= 4 * MIB
        t.read()
        t.take_and_read(100 * MIB, line(1))
        gpu = self.analyze(t)["memory"][0]
        self.assertEqual((gpu["unexplained_bytes"], gpu["layers"]["streams_and_graphs"]), (0, 6 * MIB))
        self.assertEqual(sum(gpu["layers"].values()), gpu["driver_peak_bytes"])

    def test_a_workers_unused_context_should_not_be_made(self):
        t = Program()
        t.process()
        for context in (1, 2):
            t.set("context", context, created_ns=0, stack=t.stack(line(context)))
        t.work(took=3 * SECOND)
        finding, = self.findings(t, "idle-context")
        self.assertEqual(finding["site"]["line"], 2)
        self.assertIn("do not make it at all", finding["fix"])


class Roles(Case):
    BACKWARD = (f"main train.py:9 > Trainer.fit {PACKAGES}/lightning/trainer.py:1 > Tensor.backward "
                f"{PACKAGES}/torch/_tensor.py:2 > backward {PACKAGES}/torch/autograd/__init__.py:3")

    def model(self):
        t = Training()
        t.tensor(100 * MIB, in_torch(2, "Module._apply", "nn/modules/module.py"), padding=MIB)
        t.tensor(7 * MIB, "Net.__init__ train.py:3")  # a parameter of the user's own making
        t.tensor(100 * MIB, "train train.py:4")  # data, of a parameter's size
        return t

    def train(self, backward_scratch):
        t, update = self.model(), in_torch(10, "Adam.step", "optim/adam.py")
        for step in range(2):
            activations = t.forward(7)
            seed = t.tensor(512, self.BACKWARD)
            gradients = [t.tensor(7 * MIB, ENGINE, t.engine)]
            t.release([t.tensor(MIB, "Block.forward train.py:30", t.engine)], t.engine)  # a checkpoint
            t.release([t.tensor(backward_scratch, ENGINE, t.engine)] + activations, t.engine)
            gradients.append(t.tensor(100 * MIB, ENGINE, t.engine))
            t.release([seed])
            if step == 0:
                t.tensor(214 * MIB, update)
            t.release([t.tensor(50 * MIB, update)] + gradients)
        return t

    def roles(self, gpu):
        self.assertEqual(sum(gpu["roles"].values()), gpu["pool_used_peak_bytes"])
        return {role: size // MIB for role, size in gpu["roles"].items()}

    def test_a_peak_in_the_optimizer_tells_state_from_temporaries(self):
        gpu = self.analyze(self.train(MIB))["memory"][0]
        self.assertEqual(self.roles(gpu), {"parameters": 107, "gradients": 107, "optimizer": 214,
                                           "activations": 0, "other": 100 + 50 + 1})
        self.assertIn((9, 107 * MIB), places(gpu["owners"]), "under a trainer, the line that began it")

    def test_a_peak_in_the_backward_pass_tells_gradients_from_temporaries(self):
        gpu = self.analyze(self.train(GIB))["memory"][0]
        self.assertEqual(self.roles(gpu), {"parameters": 107, "gradients": 7, "optimizer": 214,
                                           "activations": 30, "other": 100 + 1024 + 1})
        self.assertEqual(gpu["activation_modules"], [{"module": "Net > Linear", "bytes": 30 * MIB}])

    def test_without_python_stacks_they_are_not_known(self):
        t = Training()
        t.tensor(MIB, f"{line(1)} > {ALLOCATOR}")
        self.assertIsNone(self.analyze(t)["memory"][0]["roles"])

    def run_out(self, t):
        t.sample(t.tensors, 2 * GIB, 2 * GIB, limit=2 * GIB)
        t.refuse_piece(t.tensors, 10 * MIB, in_model(7))
        return self.findings(t, "failed-alloc")[0]

    def test_the_split_picks_the_remedy_for_running_out(self):
        deep, shallow, leaking = self.model(), self.model(), self.model()
        deep.forward(7, layers=100)
        failure = self.run_out(deep)
        self.assertIn("Half the batch would free about 500 MiB", failure["detail"])
        self.assertIn("checkpoint", failure["fix"])
        shallow.tensor(GIB, in_torch(10, "Adam._init_group", "optim/adam.py"))
        failure = self.run_out(shallow)
        self.assertIn("would free about 768 MiB", failure["detail"])
        self.assertIn("optimizer", failure["fix"])
        for _ in range(30):
            leaking.forward(7)
        self.assertIn("stop the growth at train.py:7", self.run_out(leaking)["fix"])


@needs_shared
class OtherPeoplesPrograms(Case):
    def first(self, name, kind, number):
        self.result = self.analyze(SHARED / "cases" / "recorded" / f"{name}.gputrace.gz")
        first = self.result["findings"][0]
        self.assertEqual((first["kind"], first["site"]["line"]), (kind, number))
        return first

    def lines_of(self, kind):
        return [f["site"]["line"] for f in self.result["findings"] if f["kind"] == kind]

    def test_validation_that_keeps_its_graphs(self):
        first = self.first("leak", "growth", 20)
        self.assertAlmostEqual(first["bytes"] / GIB, 5.05, delta=0.02)
        self.assertRegex(first["detail"], r"about 6[4-7]\d MiB")
        self.assertIn("no_grad()", first["fix"])
        self.assertNotIn(12, self.lines_of("growth"))

    def test_a_running_total_of_losses(self):
        first = self.first("torch_kept_graph", "growth", 11)
        self.assertRegex(first["detail"], r"about 20\.\d MiB in each of (59|60) steps")
        self.assertIn("detach()", first["fix"])

    def test_sizes_that_keep_changing(self):
        first = self.first("torch_smi_gap", "unused-reserve", 13)
        self.assertEqual(first["bytes"], 13_895_729_152 - 623_444_992)
        self.assertIn("expandable_segments", first["fix"])
        self.assertEqual(self.lines_of("growth"), [])

    def test_jaxs_preallocation(self):
        first = self.first("jax_preallocation", "unused-reserve", 13)
        self.assertIn("XLA_PYTHON_CLIENT_PREALLOCATE", first["fix"])
        self.assertIn("not recorded", first["detail"])
        self.assertIsNone(self.result["memory"][0]["owners"][0]["lowers_peak_bytes"])

    def test_streams_that_are_never_destroyed(self):
        first = self.first("stream_leak", "leak", 8)
        self.assertEqual(first["count"], 2400)
        self.assertAlmostEqual(first["bytes"] / MIB, 1310, delta=5)

    def test_the_cache_of_fft_plans(self):
        first = self.first("torch_fft_plans", "leak", 15)
        self.assertEqual(first["bytes"], 1_827_360_000)
        self.assertIn("plan cache", first["title"])
        self.assertEqual(self.lines_of("growth"), [])

    def test_lightnings_backward_pass_has_a_line(self):
        owners = self.analyze(SHARED / "cases" / "recorded" / "lit.gputrace.gz")["memory"][0]["owners"]
        self.assertEqual([o for o in owners if o["site"]["line"] is None and o["role"] != "unused"], [])


class RecordedRoles(Case):
    def test_at_the_peak_they_are_the_programs_own_sums(self):
        for model in "gpt2", "resnet", "checkpointed":
            printed = json.loads((RECORDINGS / f"torch-roles-{model}.json").read_text())["output"]
            sums = dict(line.split(": ") for line in printed.splitlines())
            roles = self.analyze(RECORDINGS / f"torch-roles-{model}.gputrace.gz")["memory"][0]["roles"]
            for role in "parameters", "gradients", "optimizer":
                own = int(sums[f"{role}_before_peak"])
                self.assertAlmostEqual(roles[role], own, delta=own / 100, msg=f"{model}: {role}")

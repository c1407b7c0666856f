"""What PyTorch's profiler tells of a collective in the arguments of its kernel."""

from foreign import TID, Kineto
from harness import Case

KERNEL = "ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)"


class Profile(Kineto):
    """Rank 5 of 8."""

    def __init__(self):
        super().__init__()
        self.top["distributedInfo"] = {"rank": 5, "world_size": 8}
        self.count = 0

    def collective(self, name, elements, dtype="Float", group="3", ranks="[1, 3, 5, 7]", size=4,
                   kernel=KERNEL, launched=True, **more):
        self.count += 1
        start, correlation = 2000 + 100 * self.count, 100 + self.count
        if launched:
            self.host("cuda_driver", "cuLaunchKernelEx", start, start + 5, correlation=correlation)
        self.gpu("kernel", kernel, start + 10, start + 50, correlation, **{
            "Collective name": name, "In msg nelems": elements[0], "Out msg nelems": elements[1],
            "dtype": dtype, "Group size": size, "Process Group Name": group, "Process Group Ranks": ranks,
            **{key.replace("_", " "): value for key, value in more.items()}})


class Collectives(Case):
    def rows(self, profile, columns):
        return [tuple(row.values()) for row in
                self.query(profile.write(self.dir / "p.json"), f"SELECT {columns} FROM collectives ORDER BY id")]

    def test_operations_and_their_bytes(self):
        profile = Profile()
        profile.collective("allreduce", (100, 100), "BFloat16")
        profile.collective("_allgather_base", (100, 400))
        profile.collective("reduce_scatter_tensor_coalesced", (400, 100), "Double")
        profile.collective("all_to_allv", (400, 400), "Byte")
        profile.collective("broadcast", (7, 7), "Long")
        profile.collective("gather", (10, 0))
        profile.collective("allreduce", (100, 100), "NoSuchType")
        profile.collective("allreduce", (2**62, 2**62))
        profile.collective("coalesced", (0, 0))
        self.assertEqual(self.rows(profile, "operation, bytes"), [
            ("all-reduce", 200), ("all-gather", 400), ("reduce-scatter", 800), ("all-to-all", 100),
            ("broadcast", 56), ("gather", 40), ("all-reduce", None), ("all-reduce", None), (None, None)])

    def test_communicators_ranks_and_peers(self):
        profile = Profile()
        profile.collective("allreduce", (1, 1), Seq=17)
        profile.collective("send", (1, 1), Seq=18, Dst_Rank=7)
        profile.collective("recv", (1, 1), Src_Rank=4)
        profile.collective("allreduce", (1, 1), group="0", ranks="[0, 1, ..., 7]", size=8)
        profile.collective("allreduce", (1, 1), group="4", ranks="[0, 1, ..., 5]", size=6)
        profile.collective("allreduce", (1, 1), group="", ranks="", size=2)
        self.assertEqual(self.rows(profile, "communicator, size, rank, sequence, peer"), [
            ("3 [1, 3, 5, 7]", 4, 2, 17, None), ("3 [1, 3, 5, 7]", 4, 2, None, 3),
            ("3 [1, 3, 5, 7]", 4, 2, None, None), ("0 [0, 1, ..., 7]", 8, 5, None, None),
            ("4 [0, 1, ..., 5]", 6, None, None, None), (None, 2, None, None, None)])

    def test_each_leads_to_its_kernel_and_launch(self):
        profile = Profile()
        profile.collective("allreduce", (1, 1))
        profile.collective("allreduce", (1, 1), kernel="at::native::copy_kernel")
        profile.collective("allreduce", (1, 1), launched=False)
        self.assertEqual(self.rows(profile, "(SELECT name FROM calls WHERE id = call_id), tid, device, "
                                            "kernel_end_ns - kernel_start_ns, end_ns"),
                         [("cuLaunchKernelEx", TID, 0, 40000, None), (None, None, 0, 40000, None)])

    def test_a_profile_without_the_arguments_does_not_claim_to_have_them(self):
        profile = Kineto()
        profile.gpu("kernel", KERNEL, 2000, 2100, 100)
        self.assertEqual(self.rows(profile, "operation"), [])
        self.assertEqual(self.query("p.json", "SELECT what FROM recorded WHERE what GLOB 'coll*'"), [])

"""What the report must say of the programs in tests/gpu/advice, each of whose functions runs in a
range of its own name."""

NONE = "none"
# For each function, words from the fix of each of its removable waits, or NONE if it has only waits
# that cannot be removed. A function that ends in _fixed must have no removable wait.
ADVICE = {
    "with_pytorch": {
        "item": ["keep the value on the GPU"],
        "branch": ["torch.where, or torch._assert_async"],
        "mask": ["keep shapes fixed"],
        "unique": NONE,
        "repeat": ["output_size"],
        "host_index": ["make the index or value a tensor on the GPU"],
        "download": ["download them together after the loop"],
        "download_pinned": ["synchronize on that before reading"],
        "upload": ["pin the host tensor"],
        "upload_pinned": ["pinned already"],
        "constant": ["torch.full"],
        "inverse": ["torch.linalg.inv_ex"],
        "cholesky": ["torch.linalg.cholesky_ex"],
        "solve": ["torch.linalg.solve_ex"],
        "lu": ["torch.linalg.lu_factor_ex"],
        "eigh": NONE,
        "svd": NONE,
        "nms": NONE,
        "scaled": ["fused=True"],
        "distribution": ["validate_args=False"],
        "distribution_default": ["set_default_validate_args(False)"],
        "metric": ["make the metric with validate_args=False"],
        "graph": ["cached=True"],
        "move": NONE,
        "autotune": ["cudnn.benchmark = False"],
        "empty_cache": ["do not call torch.cuda.empty_cache()"],
    },
    "with_cupy": {
        "scalar": ["call float() or .get() once"],
        "branch": ["do not branch"],
        "mask": ["keep shapes fixed"],
        "download": ["blocking=False), and synchronize"],
        "upload": ["array.set(host)"],
        "eigh": NONE,
        "svd": NONE,
        "free_blocks": ["free_all_blocks()"],
    },
    "with_trainers": {
        "fit": ["log_every_n_steps"],
        "fit_bar": ["prog_bar=False"],
        "train": ["logging_nan_inf_filter=False", "accelerator_config"],
        "train_logging": ["logging_steps", "accelerator_config"],
        "load": ["DataLoaderConfiguration(non_blocking=True)"],
    },
}


def check(case, program, trace):
    waits = case.query(trace, """
        SELECT DISTINCT s.range, f.fix, f.saving_ns FROM stalls s JOIN findings f ON f.rank = s.finding
         WHERE f.hidden AND s.range IS NOT NULL""")
    ranges = [row["text"] for row in case.query(
        trace, "SELECT DISTINCT text FROM time_range JOIN string ON string.id = name")]
    fixed = {name: [] for name in ranges if name.endswith("_fixed")}
    case.assertTrue(fixed)
    for name, wanted in {**ADVICE[program], **fixed}.items():
        with case.subTest(name):
            own = [wait for wait in waits if wait["range"] == name]
            fixes = {wait["fix"] for wait in own if wait["saving_ns"] is not None}
            if wanted == NONE:
                case.assertTrue(own)
                wanted = []
            case.assertEqual([words for words in wanted if not any(words in fix for fix in fixes)], [])
            case.assertEqual([fix for fix in fixes if not any(words in fix for words in wanted)], [])

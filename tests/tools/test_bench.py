"""farside-bench: its output, its refusals, and that its checks notice wrong data."""

import os
import re

from support import BUILD, SOURCE, ToolTest

BENCH = BUILD / "farside-bench"
BRIEFLY = "--iterations 2 --batch 4 --no-pin"
TRANSFERS = "put get rput rget acc get-acc"
SMALL = "atomics sync busy notify window gups --sizes 64 --time 0.002"


class BenchTest(ToolTest):
    def tables(self, arguments, **settings):
        document = self.json(BENCH, "--json", *f"{BRIEFLY} {arguments}".split(), **settings)
        for table in document["tables"]:
            self.assertTrue(table["rows"], table)
        return document["tables"]

    def routes(self, arguments, **settings):
        return {row["route"] for t in self.tables(arguments, **settings) for row in t["rows"]}


class Output(BenchTest):
    def test_the_tour_visits_all_but_the_long_benchmarks(self):
        listed = set(re.findall(r"^  ([a-z][a-z-]+)  ", self.call(BENCH, "--help").stdout, re.M))
        toured = {table["benchmark"] for table in self.tables("--time 0.002")}
        self.assertEqual(listed - toured, {"scaling", "footprint", "peers", "threads"})
        self.assertGreater(len(toured), 10)

    def test_tables_have_comments_and_rows_of_numbers(self):
        lines = self.call(BENCH, *f"put {BRIEFLY} --sizes 1:4,1KiB,3k".split()).stdout.splitlines()
        rows = [line.split() for line in lines if line and not line.startswith("#")]
        self.assertEqual([row[0] for row in rows], ["1", "2", "4", "1024", "3072"])
        self.assertTrue(all(float(cell) >= 0 for row in rows for cell in row[:-1]))
        self.assertTrue(any(re.match(r"# Size +Latency \(us\).*memcpy", line) for line in lines))

    def test_figures_agree_with_each_other(self):
        [row] = self.json(BENCH, *"put --sizes 4k --time 0.005 --json".split())["tables"][0]["rows"]
        self.assertAlmostEqual(row["bandwidth_mbs"] / row["rate_mops"] / 4096, 1, 3)
        self.assertAlmostEqual(
            row["bandwidth_mbs"] / row["reference_mbs"] / row["of_reference"], 1, 3
        )

    def test_options_choose_the_route(self):
        self.assertEqual(self.routes("put -s 8"), {"direct"})
        self.assertEqual(self.routes("put -s 8 -w dynamic -m alloc"), {"direct"})
        self.assertEqual(self.routes("put -s 8 -w create --network shm"), {"frames"})
        self.assertEqual(self.routes("put -s 8 --network tcp"), {"frames"})
        self.assertEqual(self.routes("put -s 8 --network tcp", FARSIDE_ROUTES="rdma"), {"rdma"})

    def test_the_manual_names_every_option_and_benchmark(self):
        for tool in ("farside-bench", "farside-info", "farside-run"):
            page = (SOURCE / f"docs/man/{tool}.1").read_text().replace("\\-", "-")
            usage = self.call(BUILD / tool, "--help").stdout
            for word in re.findall(r"--[a-z-]+|(?<=^  )[a-z-]{3,9}(?=  )", usage, re.M):
                self.assertIn(word, page, tool)


class Combinations(BenchTest):
    def test_layouts(self):
        for layout in ("strided", "contiguous:indexed", "indexed:contiguous", "strided:indexed"):
            with self.subTest(layout):
                self.tables(f"{TRANSFERS} -w create -s 24,24k --block 24 --stride 3 -l {layout}")
        self.tables("put get -s 3,3000 --block 3 -l strided:indexed")
        self.tables(f"{TRANSFERS} -s 8 --typed")

    def test_flavours_and_networks(self):
        for options in ("-w shared", "-w dynamic", "-w create --network tcp --word-atomics"):
            with self.subTest(options):
                self.tables(f"{TRANSFERS} {SMALL} transpose {options}")

    def test_numbers_of_ranks(self):
        for ranks in (1, 3, 4):
            with self.subTest(ranks):
                self.tables(f"{TRANSFERS} {SMALL} hash transpose -n {ranks}")

    def test_footprint(self):
        [table] = self.tables("footprint --sizes 32m --layout contiguous:strided --block 64")
        self.assertEqual([row["name"] for row in table["rows"]], ["put", "get"])
        self.assertTrue(all(row["origin_mib"] >= 0 for row in table["rows"]))


class Scaling(BenchTest):
    def test_each_unit_is_measured_at_two_scales(self):
        [table] = self.tables("scaling --window create --iterations 1")
        self.assertEqual(len(table["rows"]), 7)
        self.assertTrue(all(row["large"] == 10 * row["small"] for row in table["rows"]))

    def test_memory_and_descriptors_stay_bounded_as_peers_come_into_use(self):
        [table] = self.tables("peers --window create -n 9")
        self.assertEqual([row["peers"] for row in table["rows"]], [1, 7, 8])
        self.assertLess(table["rows"][-1]["shared_mib"], 4)
        self.assertLessEqual(table["rows"][-1]["descriptors"], table["rows"][0]["descriptors"] + 8)

    def test_each_thread_has_a_target(self):
        [table] = self.tables("threads --window create -n 4 --time 0.002 --batch 500")
        self.assertEqual([row["threads"] for row in table["rows"]], [1, 2, 3])


class Devices(BenchTest):
    def test_fake_devices(self):
        for kind in ("cuda", "hip"):
            folder = self.given(f"FAKE_{kind.upper()}_FOLDER", f"the {kind} back end is not built")
            path = f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
            for memory in (kind, f"pinned:{kind}", f"{kind}:host -l strided"):
                with self.subTest(memory):
                    arguments = f"{TRANSFERS} atomics transpose -s 4k -m {memory}"
                    self.tables(arguments, LD_LIBRARY_PATH=path)

    def test_without_a_device_it_says_so_and_skips(self):
        hidden = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}
        for kind in ("cuda", "hip"):
            done = self.call(BENCH, "put", "--memory", kind, status=77, **hidden)
            self.assertEqual(done.stderr.count(f"has no {kind} device"), 1)
            self.assertEqual(done.stdout, "")


class Mistakes(BenchTest):
    def test_bad_command_lines(self):
        for arguments, complaint in [
            ("putt", 'no benchmark called "putt"'),
            ("--frob", "--frob"),
            ("-x", "unknown option -x"),
            ("put --sizes", "--sizes needs a value"),
            ("-s 0", "--sizes"),
            ("-s 8,,16", "--sizes"),
            ("-s 16:8", "--sizes"),
            ("-s 4q", '"4q"'),
            ("-s 99999999999999999999g", "--sizes"),
            ("-s 1:1g,1:1g,1:1g", "64 sizes at most"),
            ("-n -1", "--ranks"),
            ("-t nan", "--time"),
            ("-w malloc", "create, allocate, shared or dynamic"),
            ("-l strided:", "--layout"),
            ("-m cuda:hip", "cannot mix"),
            ("-m pinned", "needs cuda or hip"),
            ("-m cuda -w allocate", "needs create or dynamic"),
            ("gups -m cuda", "host memory only"),
            ("acc -s 4", "multiples of 8"),
            ("put -s 12 -l strided", "multiples of --block"),
            ("transpose -s 2m", "16 times a square"),
        ]:
            with self.subTest(arguments):
                done = self.call(BENCH, *arguments.split(), status=2)
                self.assertIn(complaint, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_a_bad_setting_is_reported_once(self):
        done = self.call(BENCH, "put", status=1, FARSIDE_ROUTES="pigeon")
        self.assertEqual(done.stderr.count("FARSIDE_ROUTES"), 1)

    def test_the_timeout_ends_a_long_run(self):
        done = self.call(BENCH, *"put --time 1000 --timeout 1".split(), status=1)
        self.assertIn("timed out", done.stderr)

    def test_wrong_data_is_noticed(self):
        for call, benchmarks in [
            ("put_bytes", ["put", "sync", "hash", "window", "scaling", "footprint"]),
            ("get_bytes", ["get", "hash"]),
            ("put", ["put -l strided"]),
            ("accumulate", ["acc", "busy", "gups", "peers", "threads"]),
            ("get_accumulate", ["get-acc"]),
            ("fetch_and_op", ["atomics"]),
            ("put_notify", ["notify"]),
            ("exchange_run", ["transpose"]),
        ]:
            for benchmark in benchmarks:
                with self.subTest(f"{benchmark} with a faulty {call}"):
                    arguments = f"{benchmark} {BRIEFLY} -n 1 -s 1k -t 0.002".split()
                    faulty = BUILD / "tests/tools/faulty-bench"
                    done = self.call(faulty, *arguments, status=1, FAULTY_CALL=call)
                    self.assertIn("WRONG DATA", done.stderr)
                    self.assertNotIn("All data checked", done.stdout)

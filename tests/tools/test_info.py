"""farside-info."""

from support import BUILD, ToolTest

INFO = BUILD / "farside-info"


class Info(ToolTest):
    def test_text_and_json_hold_the_same_facts(self):
        text = self.call(INFO).stdout
        document = self.json(INFO, "--json")
        self.assertLessEqual({"versions", "topology", "launching", "routes"}, set(document))
        for section, facts in document.items():
            self.assertIn(f"{section}\n", text)
            for key in facts:
                self.assertIn(f"  {key}", text)

    def test_routes_follow_the_environment(self):
        routes = self.json(INFO, "--json")["routes"]
        self.assertEqual(routes["allocate"], "direct")
        self.assertEqual(routes["dynamic over farside_alloc"], "direct")
        self.assertEqual(routes["create over malloc"], "frames")
        routes = self.json(INFO, "--json", UCX_TLS="tcp,self", FARSIDE_ROUTES="direct,rdma")[
            "routes"
        ]
        self.assertEqual(routes["allocate"], "rdma")

    def test_settings_show_the_value_in_force(self):
        document = self.json(INFO, "--settings", "--json", FARSIDE_RDMA_RUN=" 64k")
        self.assertEqual(list(document), ["settings"])
        self.assertEqual(document["settings"]["FARSIDE_RDMA_RUN"]["value"], "64KiB")
        for setting in document["settings"].values():
            self.assertTrue(all(setting[key] for key in ("value", "default", "takes", "help")))

    def test_the_rest_is_shown_when_ucx_cannot_start(self):
        done = self.call(INFO, status=1, UCX_TLS="no_such_transport")
        self.assertIn("errors\n", done.stdout)
        self.assertIn("FARSIDE_ROUTES=", done.stdout)

    def test_mistakes(self):
        self.assertIn("FARSIDE_STATS", self.call(INFO, status=1, FARSIDE_STATS="maybe").stderr)
        self.assertIn("unexpected argument", self.call(INFO, "routes", status=2).stderr)
        full = self.call("sh", "-c", '"$0" --settings >/dev/full', INFO, status=1)
        self.assertIn("cannot write", full.stderr)

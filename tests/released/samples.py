"""Configuration files and event tables as users have them. A recording has each one's checksum, so add, never change.

A sample is the text of pmud.conf, or a dict of files by their path beside it."""

NO_BREAK = "\u00a0"
BOM = "\ufeff"

# Each is the last line or lines of a [metric] or [event] section. Its summary shows how it was read.
LINES = [
    "summary = plain", "summary=tight", "summary   =   wide   ", "summary\t=\ttabs\t", "summary: colon",
    "summary:tight colon", "summary : spaced colon", "SUMMARY = Upper Key", "SuMmArY = mixed", "   summary = indented",
    "\tsummary = indented by a tab", "\f\vsummary = after a form feed", "summary\f=\vbetween feeds\f\v", "summary =",
    "summary:", "summary = a = b", "summary = a: b", "summary: a = b", "summary == doubled", "summary := both",
    "summary =: both", "summary = a ; comment", "summary = a # comment", "summary = a\t;comment", "summary = a\t#",
    "summary = a\f; after a feed", "summary = a;b", "summary = a#b", "summary = a; b", "summary = a# b # c",
    "summary = ; only a comment", "summary = # only a comment", "summary =;tight", "summary =#tight",
    "summary :#tight ;comment", "summary = a ; b = c", "summary = a // b", "summary = a -- b", "summary = /* a */",
    'summary = "quoted"', "summary = 'quoted'", 'summary = "  kept blanks  "', 'summary = ""', "summary = ''",
    'summary = "', 'summary = "open', 'summary = closed"', 'summary = "a" and "b"', "summary = \"it's\"",
    "summary = '\"both\"'", "summary = \"mixed'", 'summary = "a # in quotes"', 'summary = "a;b#c"',
    'summary = "quoted" ; comment', "summary = \u201ccurly\u201d", "summary = back\\slash\\n",
    "summary = no joining \\",
    'summary = a \\" b', "summary = a \\; b \\# c", "summary = $HOME ${x} %s %(y)s 100%", "summary = [brackets]",
    "summary = {braces}", "summary = a,", "summary = a, b,, c", "summary = a\tb", "summary = a    b",
    f"summary{NO_BREAK}={NO_BREAK}no{NO_BREAK}break{NO_BREAK}", f"{NO_BREAK}summary = a{NO_BREAK}# comment",
    "summary = Gr\u00f6\u00dfe \u00b5s \u7f13\u5b58 \U0001f525", "summary = voil\u00e0", "summary = \u00c5",
    "summary = a\u3000", "summary = " + "long " * 1500 + "end", " " * 300 + "summary = far right",
    "; " + "x" * 5000 + " summary = no\nsummary = after a long comment", "#summary = no\n;summary = no",
    "  # indented\n\t; comments\nsummary = after them", "# [metric not-one]\nsummary = in this section",
    "\n\n   \n\t\n\f\nsummary = after blank lines", "unit = x\n    summary = no continuation",
    "unit = x,\nsummary = no list", "# a comment,\nsummary = no list", "# a comment \\\nsummary = not joined",
    "# \x01\x07\x1b in a comment\nsummary = a ; \x07", "# Latin-1: \udce9\nsummary = a # \udcff",
]
HEADERS = ["[{} h0]", "  [{} h1]", "[ {} h2 ]", "[{}    h3]", "[{}\th4\t]", "[{} h5] ; comment", "[{} h6]# comment",
           "[{} h7];", "[{} h8]   \t", '[{} "h9"]', "[{} 'h10']", f"[{{}}{NO_BREAK}h11]{NO_BREAK}", "\f[{} h12]",
           "[{} h13.a_b-c]", "[{} H14]", "[{} h15] # [a] = b", "[{} h16#a;b]", "[{} h17=a]", "[{} h18[a]",
           "[{} h19-\u00b5]", "[{} h20-" + "x" * 38 + "]"]


def sections(kind, body):
    headers = [*(header.format(kind) for header in HEADERS), f"[{kind.upper()} h21]", f"[{kind.title()} h22]"]
    return "".join([*(f"{header}\n{body}\nsummary = in its section\n" for header in headers),
                    *(f"[{kind} s{number}]\n{body}\n{line}\n" for number, line in enumerate(LINES))])


LISTS = """\
[daemon]
profiles = none
events = page-faults,
    minor-faults,
major-faults, ; a comment after the comma
# a comment in the list

; and a blank line
\tsched:sched_switch,   \t
    cpu/event=0xc4,umask=0,name=by-terms/, cpu/event=0xc5,
        edge,name=split-terms/,
    {cycles,
     instructions:u}:D,
    cycles:k
events: branches branch-misses\tr20d1,, ,
Events = "cpu-migrations, context-switches"
events =
events = ,
    msr/tsc/,
interval = 250ms
metrics = l3-mpki,
[Export]
Node-Exporter = off
AGGREGATE: Socket
[cgroups]
match = /a.service,
        /b*.service /c.service
match = '/d\\x2d?.service'
events = page-faults,
         minor-faults,
"""

TABLE = """\
[table]
format = 1

[cpu mine]
name  = My CPU, with a comma
match = NoSuchVendor-1-*,
        GenuineIntel-6-8F
[cpu other]
match: AuthenticAMD-25-1? 0x410fd4f?
[cpu efficient]
match = GenuineIntel-6-97
pmu   = cpu_atom
[cpu zen5]
match = AuthenticAMD-99-5?

[event my-lines]
summary = Cache lines, as bytes
unit    = bytes
[event my-lines]
cpus        = mine,
              efficient
event       = r20d1
scale       = 6.4e1
vendor-name = MEM_LOAD_RETIRED.L3_MISS
libpfm      = MEM_LOAD_RETIRED:L3_MISS
counts      = Loads; not stores.
omits       = Prefetches ; and a comment
source      = https://example.org/list#part
verified    = Yes
[Event My-Lines]
CPUS        = OTHER
unavailable = It has no such event.
[event my-lines]
cpus     = any
event    = cache-misses
fallback = on
[event my-faults]
cpus  = any
event = software/config=2/
scale = 0x2
[event dtlb-walks]
cpus  = sapphirerapids
event = cpu/event=0x13,umask=0x0e/

[metric my-ratio]
summary = Only its meaning
unit    = %
[metric my-ratio]
cpus    = mine
formula = max(my-lines - 1e3, -1) / (instructions + .5)
[metric my-quoted]
formula = "msr/tsc/"
[metric my-wrapped]
formula = "page-faults / my-faults"
[metric my-two-quoted]
formula = "msr/tsc/" / "msr/tsc/" ; comment

[profile mine]
summary = Replaced below
events  = branches
[profile mine]
summary = Mine
events  = my-lines, my-faults,
          {page-faults, minor-faults}
events  = dtlb-walks
metrics = my-ratio my-quoted,
          my-wrapped, my-two-quoted,
"""
SHIPPED_CPUS = """broadwell broadwell-server skylake skylake-server icelake tigerlake icelake-server sapphirerapids
    graniterapids sierraforest alderlake-p alderlake-e alderlake-n zen1 zen2 zen3 zen4 zen5 neoverse-n1 neoverse-n2
    neoverse-v1 neoverse-v2 neoverse-n2-early intel-without-l3 intel amd arm""".split()

# How editors and tools leave a whole file.
SAVINGS = {
    "with a BOM": lambda text: BOM + text,
    "with a BOM before a comment": lambda text: f"{BOM}# comment\n{text}",
    "with CRLF": lambda text: text.replace("\n", "\r\n"),
    "with a BOM and CRLF": lambda text: BOM + text.replace("\n", "\r\n"),
    "with CR": lambda text: text.replace("\n", "\r"),
    "with CR CR LF": lambda text: text.replace("\n", "\r\r\n"),
    "without the last newline": lambda text: text.rstrip("\n"),
    "indented": lambda text: "    " + text.replace("\n", "\n\t "),
    "with blanks at the ends": lambda text: text.replace("\n", " \t\n"),
    "from a web page": lambda text: text.replace(" ", NO_BREAK),
}
ODD_CONFIG = sections("metric", "formula = page-faults") + LISTS
ODD_TABLES = {"pmud.conf": "[daemon]\nprofiles = mine\nmetrics = " + " ".join(f"s{n}" for n in range(len(LINES))),
              "events.d/a.conf": TABLE, "events.d/b.conf": sections("metric", "formula = page-faults")}


def daemon(lines):
    return f"[daemon]\nprofiles = none\nevents = page-faults\n{lines}\n"


def table(text):
    return {"pmud.conf": "", "events.d/a.conf": text}


SETTINGS = {
    "an empty file": "",
    "only a BOM": BOM,
    "only comments": "# a\n; b",
    "empty sections": "[daemon]\n[http]\n[export]\n[cgroups]\n[daemon]",
    "empty values": daemon("metrics =\n[http]\ntls_key =\nbasic_auth_user = ''\n[cgroups]\nmatch ="),
    "a section that comes again replaces": daemon("interval = 1s\n[daemon]\ninterval = 2s\nevents = minor-faults"),
    "none empties a list": "[daemon]\nprofiles = default\nprofiles = NONE\nevents = minor-faults",
    "drop-ins in the order of bytes": {
        "pmud.conf": daemon("interval = 1s\n[group g]\nevents = cycles\npinned = yes\n"
                            "[metric m]\nformula = minor-faults\nunit = kept"),
        "pmud.conf.d/10-a.conf": "[daemon]\ninterval = 2s\ncpus = 1\nevents = cpu-migrations",
        "pmud.conf.d/9-b.conf": f"{BOM}[daemon]\r\ninterval = 3s\r\n[group g]\r\nevents = branches\r\n",
        "pmud.conf.d/Z.conf": "[daemon]\ncpus = 2\n[metric m]\nsummary = added",
        "pmud.conf.d/a.conf": "[daemon]\ncpus = 3", "pmud.conf.d/empty.conf": "",
        **{f"{folder}/{name}": "not read" for folder in ("pmud.conf.d", "events.d")
           for name in (".hidden.conf", "a.conf~", "a.conf.dpkg-old", "a.CONF", "README")}},
    "a later table wins": {
        "pmud.conf": "[daemon]\nprofiles = default",
        "events.d/a.conf": "[profile default]\nevents = minor-faults",
        "events.d/b.conf": "[table]\nformat = '1'\n[profile DEFAULT]\nevents = major-faults"},
    "the shipped sets of CPUs": {
        "pmud.conf": daemon("events = mine"),
        "events.d/a.conf": f"[event mine]\nevent = r00c4\ncpus = {', '.join(SHIPPED_CPUS)}"},
    "groups": daemon("events = {minor-faults,major-faults}, {branches}:e\n"
                     "[group two words]\nevents = cycles instructions\nexclusive = TRUE\n"
                     "[group braced]\nevents = {r20d1,r00c5}:u\npinned = 1"),
    "spellings": daemon("events = CYCLES, cpu-cycles:u, faults, cs, branch-instructions:kH, L1-dcache-load-misses,\n"
                        "r1c4, cpu/instructions/u, cpu/config=0xc4,name=named/, cpu/event=0xc4,cmask=1,inv,edge/,\n"
                        "uncore_imc/cas_count_read/, uncore_imc_0/event=5,umask=0xcf/, power/energy-pkg/,\n"
                        "MEM_LOAD_RETIRED:L3_MISS, mem_load_retired.l3_miss, iTLB-loads"),
    **{f"yes as {yes} and no as {no}": daemon(f"[export]\nraw = {no}\nnode_exporter = {yes}")
       for yes, no in (("yes", "no"), ("True", "FALSE"), ("ON", "Off"), ("1", "0"), ('"yes"', "'no'"))},
    **{f"durations {a}, {b}, {c} and {d}":
       daemon(f"interval = {a}\nhistory_samples = {b}\nhistory-seconds = {c}\nHistory_Minutes = {d}")
       for a, b, c, d in (("10ms", "1s", "90sec", "31d"), ("60s", "2 min", "1h30m", "2 days"),
                          ("0.5s", "1.5m", "1 HOUR 5 Minutes", "1day"), (".25 S", "30 secs", "20mins", "36hr"),
                          ("20000us", "45seconds", "1minute 1second", "2hours"), ("AUTO", "9000msec", "5.m", "'1h'"),
                          ("50000 usec", "1m1m", "015m", "1d12h"))},
    **{f"the size {size} and the CPUs {cpus}": daemon(f"history_memory = {size}\ncpus = {cpus}")
       for size, cpus in (("8388608", "ALL"), ("9000000 B", "0"), ("8192k", "0-2,5"), ("9000 KiB", "1, 3"),
                          ("16mb", "2 4"), ("1.5G", "3,1,1-2"), ("1GiB", "'6-7'"), ("32 MiB", "0-1,"))},
    **{f"the overhead {share}": daemon(f"max_overhead = {share}") for share in ("0.2%", ".5 %", "100%")},
    **{f"at most {count} cgroups": daemon(f"[cgroups]\nmatch = /a.service\nevents = page-faults\nmax = {count}")
       for count in ("1", "0x10", "010")},
    "aggregate by machine": daemon("[export]\naggregate = machine"),
    "listen nowhere": daemon("listen = 127.0.0.1:@PORT@\nlisten = None"),
    "listen twice": daemon("listen = 127.0.0.1:0,\n  127.0.0.1:@PORT@"),
    "a socket": daemon('socket = "@DIRECTORY@/other one.sock"'),
}

# To read any of these would be to guess, and to lose something that the user wrote.
REFUSED = {
    "a key before any section": "interval = 1s",
    "an unknown section": "\n[demon]",
    "an unknown key": daemon("intervall = 1s"),
    "a key of another section": daemon("raw = no"),
    "a key twice": daemon("interval = 1s\ninterval = 2s"),
    "no separator": daemon("interval 1s"),
    "a separator in a comment": daemon("interval ; = 1s"),
    "no key": daemon("= 1s"),
    "a list that goes on without a comma": daemon("  minor-faults"),
    "a comma in a comment": daemon("events = cycles ; ,\n  minor-faults"),
    "no closing bracket": "[daemon",
    "a comment in a header": "[metric a ;b]\nformula = cycles",
    "text after a header": "[daemon] interval = 1s",
    "an empty header": "[]",
    "a name where none belongs": "[daemon x]",
    "no name": "[group]\nevents = cycles",
    "a group twice": "[group g]\nevents = cycles\n[group g]\nevents = branches",
    "a group without events": "[group g]\npinned = yes\n[daemon]",
    "a metric without a formula": "\n[metric m]\nunit = x",
    "a bad formula": "[metric m]\nformula = cycles +",
    "a bad value after CRLF": "[daemon]\r\n\r\ninterval = 5\r\n",
    "a bad value after CR": "[daemon]\r\rinterval = soon\r",
    "a bad value after a list": daemon("events = cycles,\n# comment\n  branches\ncpus = x"),
    "a bad boolean": "[export]\nraw = maybe",
    "an open group": daemon("events = {cycles,\n  branches"),
    "a control character": "[metric m]\nformula = cycles\nsummary = a\x1bb",
    "a control character first": "[daemon]\n\x01= 1",
    "Latin-1 in a value": "[metric m]\nformula = cycles\nsummary = \udce9",
    "UTF-16": "[daemon]\n".encode("utf-16").decode(errors="surrogateescape"),
    "a mistake in a drop-in": {"pmud.conf": "[daemon]", "pmud.conf.d/a.conf": "\ninterval = 1s"},
    "a table of another format": table("[table]\nformat = 999"),
    "a table with an unknown set of CPUs": table("\n[event e]\ncpus = no-such-cpu\nevent = r1"),
    "a table's event without CPUs": table("[event e]\nevent = r1"),
    "a table's bad scale": table("[event e]\ncpus = any\nevent = r1\nscale = 0"),
}

#!/usr/bin/env bats
# Tests --html on recordings, in headless Chromium with the network off.

bats_require_minimum_version 1.5.0
load ../replay/common

HELPERS='var shown = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
var texts = (selector) => shown(selector).map((e) => e.textContent.trim());
var choose = (id, text) => {
    const list = document.getElementById(id);
    list.selectedIndex = [...list.options].findIndex((option) => option.text.includes(text));
    list.dispatchEvent(new Event("change"));
};
var heatCalls = () => shown("#map .cell").reduce((sum, cell) => sum + parseInt(cell.textContent.replace(",", "")), 0);
var reds = () => shown("body *").filter((e) => {
    const style = getComputedStyle(e);
    return [style.color, style.backgroundColor, style.borderLeftColor, style.fill, style.stroke].some((colour) => {
        const [r, g, b] = colour.match(/[\d.]+/g) ?? [];
        return r > 1.5 * g && r > 1.5 * b;
    });
});
var unfold = () => {
    document.querySelectorAll("details").forEach((e) => (e.open = true));
    shown(".footer button").forEach((e) => e.click());
};
var follow = async (headline, text) => {
    const finding = [...document.querySelectorAll("article")].find((e) => e.querySelector("h3").textContent.includes(headline));
    const link = [...finding.querySelectorAll(".evidence a")].find((e) => e.textContent == text);
    link.click();
    await new Promise((resolve) => setTimeout(resolve, 50));
    const target = document.querySelector(link.hash);
    const { top } = target.getBoundingClientRect();
    const isInView = target.checkVisibility() && top >= document.querySelector("nav").getBoundingClientRect().bottom && top < innerHeight;
    return isInView ? target.textContent : "not in view";
};
var leadsTo = async (headline, text, pattern) => pattern.test(await follow(headline, text));
true'

RECORDINGS=$ROOT/tests/expected/recordings

# all_true PAGE light|dark EXPRESSION...: each JavaScript expression is true in the page.
all_true() {
    need_chromium
    timeout 120 node "$REPLAY/browse.mjs" "$1" "$2" - "$HELPERS" "${@:3}" >values
    cat -n values
    [ "$(grep -cx true values)" = $(($# - 1)) ]
}

@test "the page opens with the findings, and shows every section" {
    kfdprof -r v1.kfd --html page.html >/dev/null
    all_true page.html light \
        'texts("#totals")[0] == "2 processes, 283 calls in 1.71 s. 1 error, 2 warnings."' \
        'texts("h3").map((text) => text.split(":")[0]).join() == "error GPU fault,warning Out of memory,warning Failed call"' \
        'shown("h2, h3")[0].matches("h3") && texts("h2")[0] == "Processes" && texts("#processes td")[0] == "loader (189) error"' \
        'texts("#failures .bad").join() == "EINVAL,ENOMEM" && texts("#slowest td")[1] == "GET_VERSION"' \
        'texts("#faults td")[2].includes("page not present") && texts("#evictions td")[1] == "USERPTR"' \
        'texts("#pending td")[1] == "WAIT_EVENTS" && reds().length > 0' \
        'unfold(); shown("#summary tbody tr, #listeners tbody tr").length == shown("figure").length' \
        'choose("calls", "everything"); heatCalls() == 283'
}

@test "each link leads to the finding's evidence, even if the filter hides it" {
    kfdprof -r v1.kfd --html page.html >/dev/null
    for WINDOW in 1400x900 400x700; do
        WINDOW=$WINDOW all_true page.html light \
            'choose("group", "hip-life"); shown("article").length == 3 && leadsTo("GPU fault", "the fault", /^loader.*page not present/)' \
            'choose("group", "hip-life"); leadsTo("Out of memory", "the failed calls", /^loader.*ENOMEM/)' \
            'choose("group", "hip-life"); leadsTo("Failed call", "the failed calls", /^loader.*EINVAL/)' \
            'choose("group", "hip-life"); leadsTo("Failed call", "the failed calls", /^loader.*EINVAL/)' \
            'choose("group", "hip-life"); leadsTo("Failed call", "the process", /^loader/)' \
            'choose("group", "hip-life"); leadsTo("Out of memory", "its memory over time", /^Live memory/)' \
            'texts("#lines .line").length == 1 && texts("#lines .line")[0].startsWith("loader")' \
            'document.documentElement.scrollWidth == innerWidth'
    done
}

@test "notes, expected failures and the runtime's listeners are folded away" {
    kfdprof -r "$RECORDINGS/node.kfd" --comm hip-life --html page.html >/dev/null
    all_true page.html light \
        'shown("article").length == 0 && texts("#failures p").join() == "None." && shown("#expected tr").length == 0' \
        'texts("#summary tbody tr").filter((text) => text.includes("WAIT_EVENTS waiting for the GPU101.93 ms")).length == 1' \
        'heatCalls() == 239' 'choose("calls", "WAIT_EVENTS"); heatCalls() == 1' 'choose("calls", "listeners"); heatCalls() == 10' \
        'shown("#listeners tr, #listener-histograms figure").length == 0' \
        'unfold(); texts("#listeners td").slice(0, 4).join() == "WAIT_EVENTS,10,0,16.6 s" && shown("#listener-histograms figure").length == 1' \
        'texts("#notes h3")[0].startsWith("note") && texts("#expected td.n").reduce((sum, text) => sum + Number(text), 0) == 7' \
        'leadsTo("Unsupported call", "the failed calls", /SET_XNACK_MODE|DBG_TRAP/)' \
        'texts("#slowest tbody tr")[0].includes("60.7 MiB of USERPTR") && reds().length == 0'
}

@test "the memory plot has each process's peak, and says which ledger is partial" {
    kfdprof -r "$RECORDINGS/node.kfd" --html page.html >/dev/null
    peak=$(kfdprof resources -r "$RECORDINGS/node.kfd" --comm hip-life --json - | jq -e '.processes[0].bytes.peak')
    all_true page.html light \
        'texts("#partial")[0].startsWith("The ledger of waiter (240) is partial: tracing began after the process did.")' \
        'shown("#lines .line").length == 3 && texts("#lines .partial")[0].startsWith("waiter")' \
        'texts("#lines .mark text").includes("Out of memory")' \
        'choose("group", "hip-life"); shown("#partial, #lines .partial, #lines .mark").length == 0' \
        "shown('#ledgers td')[1].dataset.value == $peak" \
        'var height = (selector) => shown(selector)[0].getBBox().height; texts("#lines text").includes("256 MiB")' \
        "Math.abs(height('#lines .level') / height('#lines .ground') - $peak / 2 ** 28) < 0.01"
}

@test "a healthy run shows no red" {
    kfdprof -r "$RECORDINGS/healthy.kfd" --html page.html >/dev/null
    for scheme in light dark; do
        all_true page.html $scheme 'texts("#totals b")[0] == "No problems found." && shown("article, .notice").length == 0' \
            'unfold(); texts("#expected td").includes("SET_XNACK_MODE") && shown("article").length > 0 && reds().length == 0'
    done
}

@test "a fault that killed the program is on the first screen" {
    kfdprof -r "$RECORDINGS/freed.kfd" --html page.html >/dev/null
    WINDOW=400x700 all_true page.html dark \
        '/^error GPU fault: hip-job .* was killed by SIGABRT$/.test(texts("h3"))' \
        'shown("article")[0].getBoundingClientRect().bottom < innerHeight && reds().includes(shown("article")[0])' \
        'leadsTo("GPU fault", "the fault", /MiB of VRAM .* was freed/)' \
        'leadsTo("GPU fault", "the process", /was killed by SIGABRT/)' 'texts("#lines .mark text").join() == "GPU fault"'
}

LONGEST_BAR='var longestBar = () => shown("#bars .bar")
    .map((bar) => [[...bar.querySelectorAll(".work")].reduce((sum, part) => sum + part.getBBox().width, 0), bar])
    .sort(([a], [b]) => b - a)[0][1]; true'

@test "the picture of the ranks shows the slow one" {
    kfdprof -r "$RECORDINGS/slow-rank.kfd" --html page.html >/dev/null
    all_true page.html light "$LONGEST_BAR" \
        'texts("#processes td")[0].startsWith("train.py rank 5 ") && texts("#processes td").includes("code 0")' \
        'shown("#bars .name").sort((a, b) => a.getBBox().y - b.getBBox().y).map((e) => e.textContent.at(-1)).join("") == "01234567"' \
        'longestBar().querySelector(".name").textContent == "! rank 5" && reds().length == 0' \
        'choose("group", "rank 2"); leadsTo("Slow rank", "the comparison", /^Ranks compared/)' \
        'shown("#bars .bar").length == 8 && longestBar().matches(".focus")' \
        'leadsTo("Slow rank", "the histogram", /^ALLOC_MEMORY_OF_GPUtrain.py rank 5/)' \
        'shown("#bars .bar:not(.focus)")[0].dispatchEvent(new MouseEvent("click", { bubbles: true })); texts("#processes td")[0].includes("rank 0")'
}

@test "a page of 1,000 processes is short, and every link has a target" {
    for host in $(seq 125); do
        forge -H "node$host" <"$RECORDINGS/slow-rank.kfd" >"node$host.kfd"
        recordings+=(-r "node$host.kfd")
    done
    kfdprof "${recordings[@]}" --html page.html >/dev/null
    all_true page.html light "$LONGEST_BAR" \
        'texts("#totals")[0].startsWith("1,000 processes") && document.documentElement.scrollHeight < 8000' \
        'texts("#processes .footer")[0].startsWith("24 of 1,000 are shown") && shown("#bars .bar").length == 1000' \
        'longestBar().textContent.includes("rank 5") && shown("#bars .name").length <= 40' \
        '[...document.querySelectorAll("a")].every((link) => document.getElementById(link.getAttribute("href").slice(1)))' \
        'var ids = [...document.querySelectorAll("[id]")].map((e) => e.id); new Set(ids).size == ids.length' \
        'location.hash = "processes-999-0"; new Promise((resolve) => setTimeout(() => resolve(shown("#processes-999-0").length == 1), 50))' \
        'shown("#processes .footer button")[0].click(); shown("#processes tbody tr").length == 525'
}

@test "a click on a column's heading sorts the table" {
    kfdprof -r v1.kfd --html page.html >/dev/null
    all_true page.html light \
        'shown("#summary th button")[4].click(); texts("#summary tbody td")[4] == "1.21 s"' \
        'shown("#summary th button")[4].click(); texts("#summary tbody td")[4] == "60.4 us"' \
        'shown("#summary th button")[1].click(); texts("#summary tbody td")[1] == "ACQUIRE_VM"'
}

@test "the menus filter the page by process and by ioctl" {
    kfdprof -r v1.kfd --html page.html >/dev/null
    all_true page.html light \
        'choose("calls", "everything"); choose("group", "loader"); shown("#summary tbody tr").length == 5 && shown("figure").length == 5 && heatCalls() == 11' \
        'choose("group", "hip-life"); texts("#failures p").join() == "None." && heatCalls() == 272' \
        'choose("calls", "work"); heatCalls() == 212' \
        'choose("calls", "SVM"); heatCalls() == 1'
}

# Writes page.html for two hosts, one of which is slow.
write_merged_page() {
    forge -H node2 -e 0x18 -s 100 <v1.kfd >2.kfd
    kfdprof -r v1.kfd -r 2.kfd --by host -i 1 --html page.html >/dev/null
}

@test "a page of two hosts has both hosts' calls, and names the slow host" {
    write_merged_page
    all_true page.html light 'unfold(); leadsTo("Slow host: node2", "the histogram", /^MAP_MEMORY_TO_GPUnode2/)' \
        'leadsTo("Slow host: node2", "the comparison", /^Groups compared/)' 'texts("#bars .focus .name")[0].endsWith("node2")' \
        'choose("calls", "everything"); heatCalls() == 566' 'choose("group", "node2"); heatCalls() == 283'
}

@test "the text has enough contrast in the light and the dark theme" {
    write_merged_page
    # The formula for luminance and the minimum contrast come from WCAG 2.
    colours='var light = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4)
            .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
        var ground = (e) => { const c = getComputedStyle(e).backgroundColor; return c.startsWith("rgba") ? ground(e.parentElement) : light(c); };
        shown("body :not(svg, svg *, select, i)").every((e) => Math.abs(Math.log(light(getComputedStyle(e).color) / ground(e))) > Math.log(4.5))'
    all_true page.html light "$colours" 'ground(document.body) > 0.9'
    all_true page.html dark "$colours" 'ground(document.body) < 0.1'
}

@test "HTML and escape sequences in a name are shown as text" {
    forge -H $'</script><img src=x onerror=alert(1)>\e[2J\xff' -c '"><b>&amp;</td>' <v1.kfd >a.kfd
    kfdprof -r a.kfd --html page.html --perfetto timeline.json >text
    kfdprof diff v1.kfd a.kfd --json diff.json >>text
    run -1 grep -c $'[\e\xff]' text page.html timeline.json diff.json
    grep -qF '\x1b[2J\xff' text
    jq -es 'length == 2' timeline.json diff.json
    all_true page.html light 'choose("calls", "everything"); document.images.length == 0 && heatCalls() == 283' \
        'document.title == "KFD ioctls on </script><img src=x onerror=alert(1)>\\x1b[2J\\xff"' \
        'texts("#summary tbody td")[0] == "\"><b>&amp;</td> (189)"' \
        'texts("h3")[0].includes("\"><b>&amp;</td> (189)") && texts("#ledgers td")[0] == "\"><b>&amp;</td> (189)"' \
        'texts("#bars .name").includes("! \"><b>&amp;</td> (189)") && shown("h3 b, td b, svg b").length == 0'
}

@test "a page of no calls says so" {
    kfdprof -r v1.kfd --comm nobody --html page.html >/dev/null
    all_true page.html light 'texts("#totals")[0].startsWith("No KFD call returned") && shown("table").length == 0'
}

@test "with 100 times the calls, the page grows by less than half" {
    forge -n 609200 <hip.kfd >long.kfd
    kfdprof -r hip.kfd --html - >short.html
    kfdprof -r long.kfd --html - >long.html
    grep -q 609,200 long.html
    [ "$(stat -c %s long.html)" -lt $(($(stat -c %s short.html) * 3 / 2)) ]
}

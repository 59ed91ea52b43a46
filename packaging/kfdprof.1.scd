kfdprof(1)

# NAME

kfdprof - profile calls to AMD's GPU compute driver

# SYNOPSIS

*kfdprof* [_VIEW_] [_OPTION_...] [_RECORDING_...] [_INTERVAL_ [_COUNT_]] [*--* _COMMAND_ [_ARG_...]]

# DESCRIPTION

kfdprof shows the latency, errno and arguments of the ioctls (calls) that
programs make to KFD. KFD is the part of the amdgpu driver that provides
/dev/kfd to ROCm. kfdprof uses eBPF, so you do not have to change or restart a
program. Tracing needs Linux 5.8 or later with BTF. It also needs root, or
CAP_BPF with CAP_PERFMON. Reading a recording needs none of these.

kfdprof reads calls from one source, selects some with filters, and writes one
view of them to one or more outputs. A view is a subcommand. An option means the
same in every view, and a view refuses an option that does not apply to it.
*kfdprof* _VIEW_ *--help* lists a view's options.

Results go to standard output, and everything else to standard error. A line
that begins with "Tracing" means that all of kfdprof's BPF programs are active.
kfdprof counts and reports any data that it lost.

A _TIME_ is a number with a unit, such as 20us, 200ms, 1.5s or 5m. A plain
number is seconds. A _SIZE_ looks like 64K, 16M or 1G.

A _RECORDING_ means the same as *-r* _RECORDING_. _INTERVAL_ means the same as
*-i* _INTERVAL_, and _COUNT_ ends a live run after that many reports.

The items of a list are separated by commas. Except for *-e* and *--comm*, they
can also be separate words, as in *-p* $(pgrep python).

# VIEWS

With no view, kfdprof first shows findings: what went wrong, worst first, each
with its evidence and a next step. Then it shows each process's table of ioctls,
their latency histograms, and its failures.

*trace*
	A decoded line for each call, as it happens. _a_->_b_ is a field that the
	call changed, and ->_b_ is an output.

*threads*
	What each thread of a GPU process is doing right now, even in a call that
	began before tracing, and where in the kernel it sleeps. Also whether each
	GPU queue is idle, advancing or stuck. The process is not stopped or
	signalled.

*resources*
	Live and peak memory, queues and events, for each process and GPU.

*top*
	A live full-screen table of processes and their ioctls. It marks the rows
	that have a finding.

*record* *-o* _FILE_
	Saves every call, for the other views to read with *-r*.

*diff* _A_ _B_
	What changed between two recordings, with the new findings first. Processes
	are matched by name.

*serve*
	Prometheus metrics, over HTTP or in a file.

*list* [_IOCTL_]
	The ioctls that this build knows, or the fields and errors of one.

*check*
	Whether and how this machine can be traced, and what to change if it cannot.

*info*
	What a bug report needs: the kernel, the driver and its settings, the GPUs
	and their firmware, and each process's ROCm libraries and variables. It
	reads this machine without tracing and without root, or a recording. Only
	a fixed list of variables is shown, and no argument but a script's name.

# OPTIONS

## Sources

With no source, every process on the machine is traced.

With _COMMAND_, kfdprof traces the command from its start, and also its
descendants. Under *sudo*(8), the command runs as the user who called sudo, with
that user's groups and environment. The output files belong to that user.

*-p*, *--pid* _PID[,PID]_
	Trace all threads of these processes. The run ends when the last process
	exits. On a recording, this option is a filter.

*--follow*
	With *-p*: also trace their present and future descendants.

*-r*, *--read* _FILE_
	Read a recording. Repeat the option to merge recordings from any number of
	hosts.

*--user* _NAME_
	Run _COMMAND_ as this user, given by name or number.

*--env* _NAME=VALUE_
	Set a variable for _COMMAND_. It can be repeated.

## Filters

On a recording, filters choose what is shown, and not what kfdprof knows. For
example, a GPU fault still names its allocation with *-e*, and *resources* still
has the earlier allocations and peaks with *--from*. A recording that was made
with filters lacks the calls that they excluded.

*-e*, *--ioctl* _IOCTL[,...]_
	Only these ioctls. Give names, globs, numbers, or the groups memory, queue,
	event and debug. A name can be in any case, with or without underscores and
	AMDKFD\_IOC\_. A leading ! excludes an item.

*--comm* _NAME[,...]_
	Only processes with one of these names. Only the first 15 bytes are compared.

*--cgroup* _PATH_
	Only processes in this version 2 cgroup, or below it.

*--await-cgroup*
	With *--cgroup*: the cgroup need not exist yet, if its parent does.

*--private*
	With *--cgroup*: call any task outside it "another job", and hide driver
	messages that may be about one.

*--rank* _N[,N]_
	Only processes with one of these ranks, from torchrun, Open MPI or Slurm. An
	item can be a range, such as 0-3. Standard error says if a process was left
	out because its rank could not be read.

*--job* _ID[,ID]_
	Only processes of these Slurm jobs. _ID_ is the value of SLURM\_JOB\_ID.

*--gpu* _ID[,ID]_
	Only calls on these GPUs, their faults and their SVM migrations. Evictions
	and the driver's messages are always shown. _ID_ is an index from
	0 in the driver's order, a gpu_id in hexadecimal or decimal, or a PCI
	address. HIP\_VISIBLE\_DEVICES has no effect on the index. Calls that name
	no GPU, such as waits, are left out.

*--failed*
	Only calls that failed, and calls in progress.

*--errno* _NAME[,...]_
	Only calls that returned one of these errnos, and calls in progress. Give
	names in any case, or numbers: ENOMEM, nomem, 12 or -12.

*--slower-than* _TIME_
	Only calls that took longer than _TIME_, and calls in progress.

*--from* _TIME_
	Start this far into a recording, or at a date such as 2031-05-17T09:30:00Z.
	The calls that were in progress at that time are listed.

*--to* _TIME_
	End this far into a recording, or at a date.

## What is shown

*-d*, *--duration* _TIME_
	Stop after this long.

*-i*, *--interval* _TIME_
	Report at this interval.

*--by* _KEY[,...]_
	Group by process, gpu, comm, program, rank, local_rank, job, container, pod, unit, cgroup or host.

*-a*, *--all*
	Show everything in the text, however long it gets: notes, expected
	failures, and every process, histogram and frame.

*--summary*
	In the default view's text, show the findings, tables and failures, with no
	histograms.

*--stack*
	Show where in the program each call came from, or in *threads* where each
	thread is. It has the frames of CPython 3.10 to 3.15 among the native ones,
	and needs neither frame pointers nor debug information. The text folds each
	run of library frames into one line.

*--why*
	Also look inside calls, at a higher cost. The time of a slow call is split
	into on CPU, runnable and blocked, with what it waited for and the kernel
	functions that ran. A call is slow from 1 ms, or from the time of
	*--slower-than*. A failed call shows the innermost driver function that gave
	the error. For the length of the run, this turns on those of amdgpu's debug
	messages that precede an error. It needs Linux 6.1 or later.

*--all-ioctls*
	Also show the traced processes' ioctls on other devices, such as a render
	node.

*--raw*
	Show every field in hex.

*--wall-clock*
	Show dates in UTC instead of times since the start.

*--fail-above* _PERCENT_
	For *diff*: exit with status 3 if _B_ is slower than _A_ by more than this.

*--ask-driver*
	For *info*: ask the driver for the version of its ABI even while a GPU is in
	use. That briefly preempts the GPU's queues, and can reset a GPU that hangs.

## Outputs

You can give several outputs at once. The _FILE_ - is standard output, and
replaces the text report. The output of _COMMAND_ then goes to standard error.
If a run fails, an existing file with the same name is kept.

*-o*, *--output* _FILE_
	The text report. For *record*, the recording.

*--csv* _FILE_
	A row for each histogram bucket. For *trace*, a row for each call. The
	buckets are the same in every run, so you can sum files from many machines.

*--stats-csv* _FILE_
	A row for each process and ioctl, with its counts and percentiles.

*--json* _FILE_
	JSON, with one object on each line.

*--html* _FILE_
	One self-contained page, which works offline.

*--perfetto* _FILE_
	A timeline in the Trace Event format, for the Perfetto UI.

*--folded* _FILE_
	Time by stack, for flame graph tools. It implies *--stack*.

*--record* _FILE_
	A recording, in addition to the view.

*--clock* _NAME_
	The timeline's clock: relative, rocprofv3, pytorch or unix.

*--namespace-pids*
	Give the timeline's tracks the PIDs and thread ids that a container's
	processes see, so that they line up with the job's own trace.

*--max-size* _SIZE_
	Limit the size of the recording. The newest calls are kept.

*--listen* _[ADDRESS:]PORT_
	Where *serve* listens. The default is 127.0.0.1:9464.

*--textfile* _FILE_
	Write the metrics here for node\_exporter, and do not listen.

*--expire* _TIME_
	How long a job's series stay after the job ends. The default is 5m.

*--history* _DIRECTORY_
	Keep each job's recent records, and save them here as a recording when the
	job gets an error.

*--history-time* _TIME_
	How far back a history goes. The default is 5m.

*--history-memory* _SIZE_
	The memory for all jobs' histories. The default is 64M.

*--history-disk* _SIZE_
	The size of all saved histories. The oldest are removed. The default is 1G.

## For experts

*--attach* _MODE_
	How kfdprof attaches to the driver: auto, fentry, kprobe, kprobe-multi or
	kprobe-sysexit. The default is auto, which uses the first of the others that
	works and loses no call on this kernel. kprobe-sysexit slightly slows every
	system call on the machine. With fentry and kprobe-multi, amdgpu cannot be
	unloaded during the run, so *serve* avoids them if it can.

*--buffer-size* _SIZE_
	The size of the ring buffer, which carries calls from the kernel to user
	space. It can be 4K to 1G. The default is 4M. It is 16M when every call is
	sent, as in *trace* and *record*, or with *--why*, and 64M with *--stack*. When
	the buffer is full, calls are still counted, but not decoded.

*--no-tally*
	Send every call through the ring buffer. By default, many calls are only
	counted and timed (tallied) in the kernel.

*--max-threads* _N_
	How many live threads are tracked separately. The calls of further threads
	are counted under a pseudo-process named "other". The default is 8192.

*--max-processes* _N_
	How many processes are reported separately. The default is 16384.

*-v*, *--verbose*
	Show the log of libbpf.

*-h*, *--help*
	Show the options. After the name of a view, show that view's options.

*-V*, *--version*
	Show the versions of kfdprof and of the KFD ABI that it knows.

# SIGNALS

While _COMMAND_ runs, it gets each signal once, whether that was sent to kfdprof
or to the process group. kfdprof traces until the command ends.

With no command, or after its end, a signal such as SIGINT or SIGTERM makes
kfdprof report and complete the files. A second one skips the calls that are not
decoded yet and counts them as lost. It also ends a write to a pipe that nobody
reads.

# EXIT STATUS

0 for success, 1 for a failure, 2 for wrong usage, and 3 for a diff above
*--fail-above*. With _COMMAND_, the status is the command's, unless kfdprof
itself failed. Without it, a signal N other than SIGINT, SIGTERM and SIGHUP gives
128 + N.

# ENVIRONMENT

*NO_COLOR*
	Turns off colour, which is used only on a terminal.

*LC_ALL*, *LC_CTYPE*, *LANG*
	Histograms use block characters only in a UTF-8 locale.

*SUDO_UID*, *SUDO_GID*
	The user who runs _COMMAND_ and owns the output files.

# EXAMPLES

Profile a program from its start, or a running one for ten seconds:

```
sudo kfdprof -- python train.py
sudo kfdprof -p 4242 -d 10 --csv latency.csv
```

See which calls fail, and why a process hangs:

```
sudo kfdprof trace --failed -- ./app
sudo kfdprof threads -p 4242
```

Record a run, and look at it elsewhere without root:

```
sudo kfdprof record -o bad.kfd -- ./app
kfdprof -r bad.kfd --html report.html
kfdprof trace bad.kfd --rank 0-3 --errno ENOMEM
kfdprof diff good.kfd bad.kfd
kfdprof info -r bad.kfd
```

# SEE ALSO

*strace*(1), *sudo*(8)

The full manual is installed in share/doc/kfdprof. It has the output formats,
and examples for Prometheus, Grafana, Slurm and containers.

# Runs `kfdprof serve` on each node. Push the image of the Containerfile to your registry, and name it below.
# docs/deploy.md says how far this has been tested: it has not run under Kubernetes.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kfdprof
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kfdprof
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kfdprof
    spec:
      # Without this, kfdprof could not tell the processes of other pods apart.
      hostPID: true
      automountServiceAccountToken: false
      tolerations:
        - key: amd.com/gpu
          operator: Exists
      containers:
        - name: kfdprof
          image: kfdprof
          args: [serve, --listen, ":9464"]
          ports:
            - name: metrics
              containerPort: 9464
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 512Mi
          # The driver hides the GPUs' names from a container that is not given their devices. Every call is still
          # counted. To see the names, replace this block with `privileged: true`. Otherwise drop the alert
          # KfdprofGpusHidden.
          securityContext:
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
            # The default profile does not let kfdprof read other containers' files in /proc.
            appArmorProfile:
              type: Unconfined
            capabilities:
              drop: [ALL]
              # The first five are those of kfdprof.service. With the last two, kfdprof stops being root.
              add: [BPF, PERFMON, SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SETUID, SETGID]
          volumeMounts:
            # The paths of all cgroups, which name the pods and containers.
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
            # The queues of processes that began before kfdprof.
            - name: debugfs
              mountPath: /sys/kernel/debug
              readOnly: true
      volumes:
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
        - name: debugfs
          hostPath:
            path: /sys/kernel/debug

# Converts /data/traces into /data/out, one shard for each pod. It needs Kubernetes 1.29 or later, the image in a
# registry that the cluster reaches, and a ReadWriteMany volume claim named "traces".
#   kubectl create -f kubernetes-job.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: traceconv
spec:
  completionMode: Indexed
  completions: 16 # The number of shards. Keep the one in --shard equal to it.
  parallelism: 4
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      # An evicted pod starts again without using up a try.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      # A usage error is the same in every shard.
      - action: FailJob
        onExitCodes: {containerName: traceconv, operator: In, values: [2]}
      # The shard is finished, and its report names the bad files. The other shards go on.
      - action: FailIndex
        onExitCodes: {containerName: traceconv, operator: In, values: [1, 3]}
      # The machine failed. The next try resumes, as it does after a kill, which matches no rule.
      - action: Count
        onExitCodes: {containerName: traceconv, operator: In, values: [4]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: traceconv
          image: traceconv:latest # Put your registry's name for it here.
          args:
            - batch
            - /data/traces
            - --out-dir=/data/out
            - --to=nettrace
            - --shard=$(JOB_COMPLETION_INDEX)/16
            - --report=/data/out/report-$(JOB_COMPLETION_INDEX).jsonl
            - --resume
          resources:
            limits: {cpu: "4", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: spill, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: traces}
        - name: spill
          emptyDir: {}

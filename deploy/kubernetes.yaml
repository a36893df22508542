# A Muster controller with a pool of agents in the same cluster. Put your own image for "muster:latest", in both places.
# See docs/administration/operating.md.
apiVersion: v1
kind: Namespace
metadata:
  name: muster
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
# Whoever may create a Job can read any Secret beside it, so agents have a namespace to themselves.
apiVersion: v1
kind: Namespace
metadata:
  name: muster-agents
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: muster-controller, namespace: muster }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: muster-pools, namespace: muster-agents }
rules:
  - { apiGroups: [batch], resources: [jobs], verbs: [create, list, delete] }
  # Each agent's token, which is deleted with its Job.
  - { apiGroups: [""], resources: [secrets], verbs: [create] }
  # To say why an agent does not start.
  - { apiGroups: [""], resources: [pods, events], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: muster-pools, namespace: muster-agents }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: muster-pools }
subjects:
  - { kind: ServiceAccount, name: muster-controller, namespace: muster }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: muster-controller, namespace: muster }
data:
  controller.toml: |
    [[pool]]
    name = "cluster"
    engine = "kubernetes"
    namespace = "muster-agents"
    image = "muster:latest"
    attributes = ["os=linux"]
    slots = 2
    memory = "2GiB"
    max = 10
---
apiVersion: v1
kind: Service
metadata: { name: muster, namespace: muster }
spec:
  selector: { app.kubernetes.io/name: muster-controller }
  ports:
    - { name: muster, port: 6901 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: muster-controller, namespace: muster }
spec:
  serviceName: muster
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: muster-controller }
  template:
    metadata:
      labels: { app.kubernetes.io/name: muster-controller }
    spec:
      serviceAccountName: muster-controller
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: controller
          image: muster:latest
          command: [muster, controller, --data, /data, --advertise, "muster.muster.svc:6901"]
          ports:
            - { name: muster, containerPort: 6901 }
          readinessProbe:
            httpGet: { scheme: HTTPS, port: muster, path: /health }
            periodSeconds: 2
          resources:
            requests: { cpu: 500m, memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: settings, mountPath: /data/controller.toml, subPath: controller.toml }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: settings, configMap: { name: muster-controller } }
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 50Gi }

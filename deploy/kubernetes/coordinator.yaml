# One leads and one stands by. Both serve the API.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tercet-coordinator
spec:
  replicas: 2
  selector:
    matchLabels: &labels
      app.kubernetes.io/component: coordinator
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: coordinator
          image: tercet
          args:
            - serve
            - --listen=0.0.0.0:7700
            - --cluster-listen=0.0.0.0:7701
            - --slots=0
            - --tls=/tls
            - --config=/settings/tercet.toml
          envFrom:
            - secretRef: { name: tercet-coordinator }
          ports:
            - { name: api, containerPort: 7700 }
            - { name: cluster, containerPort: 7701 }
          startupProbe:
            httpGet: { path: /healthz, port: api }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: api }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: api }
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: { cpu: 500m, memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: indexes, mountPath: /data }
            - { name: settings, mountPath: /settings }
            - { name: tls, mountPath: /tls }
      volumes:
        - { name: indexes, emptyDir: {} }
        - { name: settings, configMap: { name: tercet-settings } }
        - name: tls
          secret:
            secretName: tercet-tls
            items:
              - { key: ca.pem, path: ca.pem }
              - { key: coordinator.pem, path: coordinator.pem }
              - { key: coordinator.key, path: coordinator.key }
---
apiVersion: v1
kind: Service
metadata:
  name: tercet
spec:
  selector:
    app.kubernetes.io/component: coordinator
  ports:
    - { name: api, port: 7700 }
---
# Headless, so that a worker learns every coordinator's address and finds the leader.
apiVersion: v1
kind: Service
metadata:
  name: tercet-cluster
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/component: coordinator
  ports:
    - { name: cluster, port: 7701 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tercet-coordinator
spec:
  minAvailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: coordinator

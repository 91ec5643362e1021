apiVersion: apps/v1
kind: Deployment
metadata:
  name: tercet-worker
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # SIGTERM starts the drain. This is a little more than cluster.drain_secs.
      terminationGracePeriodSeconds: 130
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: tercet
          args:
            - worker
            - --join=tercet-cluster:7701
            - --listen=0.0.0.0:7700
            - --tls=/tls
            - --config=/settings/tercet.toml
          envFrom:
            - secretRef: { name: tercet-worker }
          ports:
            - { name: probes, containerPort: 7700 }
          livenessProbe:
            httpGet: { path: /healthz, port: probes }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: probes }
            periodSeconds: 5
          # For the local models. With a chat model, a quarter of each is enough to start from.
          resources:
            requests: { cpu: "2", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: models, mountPath: /models }
            - { name: settings, mountPath: /settings }
            - { name: tls, mountPath: /tls }
      volumes:
        - { name: models, emptyDir: {} }
        - { name: settings, configMap: { name: tercet-settings } }
        - name: tls
          secret:
            secretName: tercet-tls
            items:
              - { key: ca.pem, path: ca.pem }
              - { key: worker.pem, path: worker.pem }
              - { key: worker.key, path: worker.key }
---
# Workers that wait on a chat model use little CPU, so this scales on the tasks that want a slot.
# It needs an adapter that serves max(tercet_slots_wanted) as an external metric.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tercet-worker
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: tercet-worker }
  minReplicas: 3
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric: { name: tercet_slots_wanted }
        # The same as run.slots.
        target: { type: AverageValue, averageValue: "8" }
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600

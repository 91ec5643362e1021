# kubectl apply -k deploy, once the secrets in docs/operations.md exist.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tercet
labels:
  - pairs:
      app.kubernetes.io/name: tercet
    includeSelectors: true
resources:
  - kubernetes/coordinator.yaml
  - kubernetes/worker.yaml
configMapGenerator:
  - name: tercet-settings
    files: [tercet.toml]
images:
  # Set newName to where you pushed the image.
  - name: tercet
    newTag: 0.1.0

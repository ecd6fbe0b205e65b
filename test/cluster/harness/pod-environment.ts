import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from './client';

const write = (folder: string, files: Record<string, string>) => {
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
};

/** Kubernetes' own `$(NAME)` expansion. */
export const expand = (text: string, env) =>
  text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name) =>
    whole === '$$' ? '$' : (env[name] ?? whole),
  );

export async function issueToken(client: Client, pod): Promise<string> {
  const { namespace, name, uid } = pod.metadata;
  const request = { spec: { boundObjectRef: { apiVersion: 'v1', kind: 'Pod', name, uid } } };
  return (
    await client.post(
      `/api/v1/namespaces/${namespace}/serviceaccounts/${pod.spec.serviceAccountName}/token`,
      request,
    )
  ).status.token;
}

const decoded = (data: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]),
  );

async function filesOf(client: Client, namespace: string, { configMap, secret }) {
  const path = `/api/v1/namespaces/${namespace}`;
  if (configMap) return (await client.get(`${path}/configmaps/${configMap.name}`)).data;
  const stored = await client.get(`${path}/secrets/${secret.name}`).catch((error) => {
    if (!secret.optional) throw error;
  });
  const data = decoded(stored?.data ?? {});
  return Object.fromEntries(
    secret.items.filter(({ key }) => key in data).map(({ key, path }) => [path, data[key]]),
  );
}

/** Fills the folder that the container will see as /run: its token, and its ConfigMaps and Secrets. */
export async function writeRunFolder(client: Client, pod, container, run: string): Promise<string> {
  const { namespace } = pod.metadata;
  const token = await issueToken(client, pod);
  write(join(run, 'secrets/kubernetes.io/serviceaccount'), {
    token,
    namespace,
    'ca.crt': client.ca,
  });
  for (const { name, mountPath } of container.volumeMounts ?? []) {
    const volume = pod.spec.volumes.find((one) => one.name === name);
    if (!mountPath.startsWith('/run/')) continue;
    for (const source of volume.configMap ? [volume] : (volume.projected?.sources ?? []))
      write(join(run, mountPath.slice(5)), await filesOf(client, namespace, source));
  }
  return token;
}

export async function resolveEnv(
  client: Client,
  pod,
  container,
  apiPort: number,
): Promise<Record<string, string>> {
  const data = async (plural: string, name: string) =>
    (await client.get(`/api/v1/namespaces/${pod.metadata.namespace}/${plural}/${name}`)).data;
  const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(apiPort) };
  for (const { configMapRef, secretRef } of container.envFrom ?? [])
    Object.assign(
      env,
      secretRef
        ? decoded(await data('secrets', secretRef.name))
        : await data('configmaps', configMapRef.name),
    );
  for (const {
    name,
    value = '',
    valueFrom: { fieldRef, configMapKeyRef, secretKeyRef } = {} as any,
  } of container.env ?? []) {
    if (fieldRef) {
      const label = /labels\['(.*)'\]/.exec(fieldRef.fieldPath)?.[1];
      env[name] = label
        ? pod.metadata.labels[label]
        : fieldRef.fieldPath.split('.').reduce((parent, key) => parent[key], pod);
    } else if (configMapKeyRef)
      env[name] = (await data('configmaps', configMapKeyRef.name))[configMapKeyRef.key];
    else if (secretKeyRef)
      env[name] = decoded(await data('secrets', secretKeyRef.name))[secretKeyRef.key];
    else env[name] = expand(value, env);
  }
  return env;
}

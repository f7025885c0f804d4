import type { Inventory } from '../inventory.ts';
import type { Ingress, IngressClass } from '../model/ingress.ts';

/** The IngressClass that the Ingress names, or the default one if it names none. */
export function classOf(
  { className, annotatedClass }: Ingress,
  { stores }: Inventory,
): IngressClass | undefined {
  const name = className || annotatedClass;
  return stores.ingressClasses.list().find((one) => (name ? one.name === name : one.isDefault));
}

export function isForIngressNginx(ingress: Ingress, inventory: Inventory): boolean {
  const known = classOf(ingress, inventory);
  if (known) return known.controller.includes('ingress-nginx');
  return ingress.hasNginxAnnotations || (ingress.className || ingress.annotatedClass).includes('nginx');
}

export function showCapacity() {}

RoutePrimitive preferred
RoutePrimitive[] alternatives

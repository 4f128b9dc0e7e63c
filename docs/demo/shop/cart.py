from dataclasses import dataclass


@dataclass
class Item:
    name: str
    price: float
    count: int


@dataclass
class Cart:
    items: list[Item]
    discount: float = 0

    def total(self) -> float:
        subtotal = 0.0
        for item in self.items:
            subtotal += item.price * item.count * (1 - self.discount)
        return subtotal * (1 - self.discount)

"""Made-up tables for the credit, churn, demand and monthly-retrain examples."""

import numpy as np
import pandas as pd
from scipy.special import expit


def loans(rows=6000):
    """Loan applications. Sex has no bearing on default, but income differs by it."""
    rng = np.random.default_rng(3)
    sex = rng.choice(["female", "male"], rows)
    income = rng.lognormal(10.5 + 0.08 * (sex == "male"), 0.45).round(-2)
    amount = rng.lognormal(9.1, 0.6, rows).round(-2)
    used, late = rng.beta(2, 3, rows).round(2), rng.poisson(0.5, rows)
    home = rng.choice(["owns", "rents", "other"], rows, p=[0.45, 0.45, 0.1])
    risk = -2.6 + 0.8 * np.log(amount / income) + 3 * used + 0.7 * late + 0.4 * (home != "owns")
    return pd.DataFrame(
        {
            "application": [f"L{number:05}" for number in range(rows)],
            "sex": sex,
            "income": income,
            "amount": amount,
            "credit_used": used,
            "late_payments": late,
            "home": home,
            "outcome": np.where(rng.random(rows) < expit(risk), "defaulted", "repaid"),
        }
    )


def subscribers(rows=6000):
    rng = np.random.default_rng(4)
    plan = rng.choice(["monthly", "yearly"], rows, p=[0.6, 0.4])
    tenure, faults = rng.gamma(2, 12, rows).round(), rng.poisson(0.8, rows)
    charge = rng.lognormal(4, 0.4, rows).round(2)
    risk = -2.3 + 1.3 * (plan == "monthly") - 0.035 * tenure + 0.6 * faults + 0.008 * charge
    return pd.DataFrame(
        {
            "customer": [f"C{number:05}" for number in range(rows)],
            "plan": plan,
            "tenure_months": tenure,
            "faults": faults,
            "monthly_charge": charge,
            "churned": np.where(rng.random(rows) < expit(risk), "yes", "no"),
        }
    )


def sales(until="2025-03-31"):
    """Daily units in four shops, with what was known a week earlier."""
    rng = np.random.default_rng(5)
    days = pd.date_range("2023-01-01", "2025-06-30")
    weekly = np.array([0.8, 0.85, 0.9, 1.0, 1.2, 1.5, 0.75])[days.day_of_week]
    yearly = 1 + 0.2 * np.sin(2 * np.pi * days.day_of_year / 365)
    shops = []
    for shop, size in {"north": 60, "south": 90, "east": 120, "west": 45}.items():
        offer = rng.random(len(days)) < 0.15
        units = pd.Series(rng.poisson(size * weekly * yearly * (1 + 0.4 * offer)))
        known = {
            "day": days,
            "shop": shop,
            "weekday": days.day_name(),
            "on_offer": np.where(offer, "yes", "no"),
            "same_day_last_week": units.shift(7),
            "four_week_mean": units.rolling(28).mean().shift(7).round(1),
        }
        shops.append(pd.DataFrame({**known, "units": units}).dropna())
    table = pd.concat(shops).sort_values(["day", "shop"])
    return table[table.day <= until]


def first_payments(month):
    """Loans as known when that month of 2025 ends. From August, bureau scores are mixed up."""
    rng = np.random.default_rng(6)
    days = pd.date_range("2025-01-01", "2025-10-31").repeat(25)
    bureau, rows = rng.normal(650, 60, len(days)).round(), len(days)
    burden, late = rng.beta(2, 5, rows).round(2), rng.poisson(0.5, rows)
    risk = -2.9 - 0.035 * (bureau - 650) + 3.5 * burden + 0.6 * late
    table = pd.DataFrame(
        {
            "loan": [f"L{number:05}" for number in rng.permutation(rows)],
            "day": days,
            "bureau_score": np.where(days < "2025-08-01", bureau, rng.permutation(bureau)),
            "debt_to_income": burden,
            "late_payments": late,
            "missed": np.where(rng.random(rows) < expit(risk), "yes", "no"),
        }
    )
    known = table[table.day.dt.month <= month]
    is_due = known.day <= known.day.max() - pd.Timedelta(days=30)
    return known.assign(missed=known.missed.where(is_due))

"""`deploy/make-secrets`, which needs nothing but a shell."""

from tests.deploy.checkout import Checkout, output


def test_running_it_again_adds_the_logins_of_a_new_release_and_changes_no_other(tmp_path):
    checkout = Checkout(tmp_path / "deploy")
    released = {}
    for name in ("secrets/database.env", "secrets/nats.env"):
        kept = {key: value for key, value in checkout.variables(name).items() if "REVIEWER" not in key}
        (checkout.folder / name).write_text("\n".join(map("=".join, kept.items())))
        released |= kept

    said = output(checkout.folder / "make-secrets")

    upgraded = checkout.variables(".env")
    assert upgraded.items() >= released.items()
    assert upgraded.keys() - released == {"DATABASE_PASSWORD_REVIEWER", "NATS_PASSWORD_REVIEWER"}
    assert said.count("Added") == 2 and output(checkout.folder / "make-secrets") == ""

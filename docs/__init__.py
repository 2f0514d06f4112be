"""The manual. As a regular package it is not merged with a ``docs`` folder that a dependency installs."""
